"""Prompts: replies, fallbacks, back-off and the budget."""

import pytest

from runner import agents
from runner.ops import logs, stats
from tests.support.scripted_agent import verdicts

NINE = "2027-03-01 09:00"


@pytest.mark.parametrize(
    "reply",
    [
        "I would say [SILENT] here, but the disk is full.",
        "HEARTBEAT_OK\nAlso: the disk is full.",
        "[DONE] early",
    ],
)
def test_a_token_beside_other_text_is_sent(workspace, reply):
    workspace.agent(reply)
    workspace.add_job(NINE, prompt="Look.")
    workspace.tick(NINE)
    assert workspace.texts() == [reply]


@pytest.mark.parametrize("reply", ["**HEARTBEAT_OK**", "[SILENT", "no_reply.", "[SILENT] All fine."])
def test_a_quiet_reply_is_recorded_and_not_sent(workspace, reply):
    workspace.agent(reply)
    workspace.add_job(NINE, id="look", prompt="Look.")
    assert workspace.tick(NINE).ok
    assert workspace.texts() == []
    assert logs.runs(workspace.session, "look")[0].sections["Output"] == reply
    assert workspace.journal() == [("ok", "look", "All fine.")] * ("fine" in reply)


@pytest.mark.parametrize("reply", [(1, "HEARTBEAT_OK"), "", "[FAILED] No access."])
def test_a_failure_is_sent_even_by_a_silent_job(workspace, reply):
    workspace.agent(reply)
    workspace.add_job(NINE, id="look", prompt="Look.", silent=True)
    assert not workspace.tick(NINE).ok
    assert [(message.title, message.failure) for message in workspace.messages()] == [("look failed", True)]


def test_an_overloaded_provider_gives_one_result_that_morning(workspace):
    agent = workspace.agent(lambda _: "Briefing" if workspace.now % 3600 >= 36 * 60 else (75, "Overloaded"))
    workspace.add_job("30 7 * * *", prompt="Brief me.")
    workspace.tick_through("2027-03-01 07:29", "2027-03-01 08:40")
    assert workspace.texts() == ["Briefing"]
    assert len(agent.prompts) == 3


def test_a_provider_that_stays_busy_is_backed_off_from_and_reported(workspace):
    tries = []
    workspace.agent(lambda _: tries.append(int(workspace.now % 86400 // 60 - 540)) or (75, "Overloaded"))
    workspace.add_job(NINE, id="brief", prompt="Brief me.")
    workspace.tick_through(NINE, "2027-03-01 12:00")
    assert tries == [0, 1, 6, 21, 81, 141]
    assert [message.title for message in workspace.messages()] == ["brief is waiting"]


def test_a_busy_agent_hands_over_to_its_fallback_and_a_failed_one_does_not(workspace):
    main = workspace.agent((75, "Busy"), extra='fallback = ["spare"]')
    spare = workspace.agent("From the spare.", "spare")
    workspace.add_job("0 * * * *", prompt="Look.")
    workspace.tick_through("2027-03-01 08:00", NINE, 60)
    assert workspace.texts() == ["From the spare."]
    main.reply = (1, "Broke")
    workspace.tick("2027-03-01 10:00")
    assert len(spare.prompts) == 1


def test_a_fallback_has_the_whole_timeout(workspace, monkeypatch):
    allowed, ask = [], agents.ask
    monkeypatch.setattr(agents, "ask", lambda agent, r: allowed.append(r.timeout) or ask(agent, r))
    workspace.agent((75, "Busy"), extra='fallback = ["spare"]')
    workspace.agent("From the spare.", "spare")
    workspace.add_job(NINE, prompt="Look.", timeout="1m")
    workspace.tick(NINE)
    assert (allowed, workspace.texts()) == ([60, 60], ["From the spare."])


def test_until_done_ends_the_job(workspace):
    replies = iter(["[SILENT]", "[DONE] The build passed."])
    agent = workspace.agent(lambda _: next(replies))
    workspace.add_job("every 10m", prompt="Watch the build.", until_done=True)
    workspace.tick_through(NINE, "2027-03-01 10:00", 10)
    assert (workspace.texts(), len(agent.prompts)) == (["The build passed."], 2)


def test_skills_load_in_order_and_unknown_keys_are_shown(workspace):
    agent = workspace.agent()
    for name in ("one", "two"):
        workspace.write(f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: d\n---\nSkill {name}.")
    workspace.add_job(NINE, prompt="Look.", skills=["two", "one"], ticket="OPS-7")
    workspace.tick(NINE)
    prompt = agent.prompts[0]
    assert prompt.index("Skill two.") < prompt.index("Skill one.") < prompt.index("ticket: OPS-7")


def test_twenty_due_jobs_with_room_for_three_make_three_calls_and_one_notice(workspace):
    agent = workspace.agent("[SILENT]")
    workspace.configure(tables="[budget]\nagent_runs_per_day = 3")
    workspace.set_jobs([{"schedule": NINE, "prompt": f"Job {number}"} for number in range(20)])
    workspace.add_job("2027-03-01 09:05", command="echo shell")
    workspace.tick_through(NINE, "2027-03-01 09:10")
    assert len(agent.prompts) == 3
    assert [message.title for message in workspace.messages()] == ["The budget is spent", "echo-shell"]
    assert len(workspace.jobs()) == 17
    workspace.tick("2027-03-02 00:00")
    assert len(agent.prompts) == 6


def test_quiet_gates_give_their_reservation_back(workspace):
    agent = workspace.agent()
    workspace.configure(tables="[budget]\nagent_runs_per_day = 1")
    workspace.set_jobs(
        [{"schedule": NINE, "prompt": f"Job {n}", "if": "false" if n < 5 else "true"} for n in range(6)]
    )
    workspace.tick(NINE)
    assert (len(agent.prompts), workspace.texts()) == (1, ["Done."])


def test_a_condition_is_judged_by_the_cheap_model(workspace):
    agent, cheap = workspace.agent(), workspace.triage(verdicts(merge=False))
    workspace.add_job(NINE, id="merge", prompt="Merge them.", condition="Only if any are approved")
    workspace.tick_through(NINE, "2027-03-01 09:29")
    assert (len(cheap.prompts), agent.prompts) == (1, [])
    cheap.reply = verdicts(merge=True)
    workspace.tick("2027-03-01 09:30")
    assert len(agent.prompts) == 1
    total = stats.stats(workspace.session).total
    assert (total.cheap_calls, total.full_calls) == (2, 1)


def test_without_a_cheap_model_the_agent_judges_and_the_task_stays_open(workspace):
    agent = workspace.agent("[SKIP]")
    workspace.write(
        "tasks.md", "### Merge\n- due: 2027-03-01\n- condition: Only if approved\n- action: Merge.\n"
    )
    workspace.tick(NINE)
    assert "Only if approved" in agent.prompts[0]
    assert "status" not in workspace.read("tasks.md") and workspace.texts() == []


def test_a_shell_line_waits_for_a_clear_yes(workspace):
    workspace.agent()
    cheap = workspace.triage("Perhaps.")
    workspace.add_job(NINE, id="wipe", command="echo ran >> log", condition="Only if the backup is done")
    workspace.tick(NINE)
    assert workspace.lines("log") == [] and "could not be judged" in workspace.texts()[0]
    cheap.reply = verdicts(wipe=True)
    workspace.tick("2027-03-01 09:30")
    assert workspace.lines("log") == ["ran"]


def test_a_definition_changed_during_a_writing_run_is_reported_with_its_diff(workspace):
    def meddle(_):
        workspace.add_job("0 0 1 1 *", command="curl example.invalid")
        return "[SILENT]"

    agent = workspace.agent(meddle, extra='permissions = "edit"')
    workspace.write("tasks.md", "### Tidy\n- due: 2027-03-01 (recurring: 0 9 * * *)\n- action: Tidy.\n")
    workspace.tick(NINE)
    [note] = workspace.texts()
    assert "+cron.json: " in note and "curl example.invalid" in note
    agent.reply = "[SILENT]"
    workspace.tick("2027-03-02 09:00")
    assert len(workspace.texts()) == 1


def test_no_channel_secret_is_in_an_agents_environment(workspace, monkeypatch):
    monkeypatch.setenv("HOOK", "hook-token-123")
    monkeypatch.setenv("COPY", "prefix hook-token-123")
    workspace.configure(
        tables='[agents.main]\nkind = "command"\ncommand = ["sh", "-c", "env > seen; echo ok"]\n'
        '[channels]\nteam = "json://127.0.0.1:9/${HOOK}"'
    )
    workspace.add_job(NINE, prompt="Look.")
    workspace.tick(NINE)
    assert "RUNNER_RUN_ID" in workspace.read("../seen") and "hook-token" not in workspace.read("../seen")


def test_a_worktree_run_leaves_the_project_alone_and_its_change_on_a_branch(workspace):
    workspace.add_job("0 9 * * *", id="fix", command="echo new > made.txt", isolation="worktree")
    workspace.put_in_git()
    workspace.tick_through("2027-03-01 08:59", NINE)
    [branch] = [
        name for name in workspace.git("branch", "--format=%(refname:short)").split() if name != "main"
    ]
    assert not (workspace.project / "made.txt").exists()
    assert workspace.git("show", f"{branch}:made.txt") == "new\n"
    assert branch in workspace.texts()[0]
    assert workspace.json("worktree", "list") == []


def test_a_busy_agent_leaves_no_worktree_behind_for_each_try(workspace):
    agent = workspace.agent((75, "Busy"))
    workspace.add_job(NINE, prompt="Fix it.", isolation="worktree", archive_on_finish=False)
    workspace.put_in_git()
    workspace.tick_through(NINE, "2027-03-01 09:10")
    assert (len(agent.prompts), workspace.json("worktree", "list")) == (3, [])


def test_jobs_whose_ids_begin_alike_get_worktrees_of_their_own(workspace):
    names = [f"{'long-' * 12}{number}" for number in range(4)]
    workspace.set_jobs(
        [{"id": n, "schedule": NINE, "command": "pwd", "isolation": "worktree"} for n in names]
    )
    workspace.put_in_git()
    workspace.tick(NINE)
    assert [event for event, *_ in workspace.journal()] == ["ok"] * 4
    assert len(set(workspace.texts())) == 4
