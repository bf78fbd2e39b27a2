"""tasks.md under real ticks."""

import shutil

from runner.ops import running, tasks

REPORT = """\
### [NORMAL] Weekly report
- due: 2027-03-01 09:00
- action: Collect the merges.
"""


def test_the_runner_marks_a_task_done_though_the_agent_edits_nothing(workspace):
    agent = workspace.agent("Three merges.")
    workspace.write("tasks.md", REPORT)
    workspace.tick("2027-03-03 10:00")
    marks = "- id: weekly-report\n- status: done\n- completed: 2027-03-03 10:00\n- outcome: Three merges.\n"
    assert workspace.read("tasks.md") == REPORT + marks
    assert "so it is 2d1h late" in agent.prompts[0]
    assert workspace.texts() == ["Three merges."]


def test_a_stale_buffer_or_an_old_commit_reruns_nothing(workspace):
    agent = workspace.agent()
    workspace.write("tasks.md", REPORT)
    workspace.tick("2027-03-01 09:00")
    for when, text in (("03-01 09:05", REPORT), ("03-09 09:00", REPORT.replace("Weekly", "Renamed"))):
        workspace.write("tasks.md", text)
        workspace.tick(f"2027-{when}")
    assert len(agent.prompts) == 1


def test_a_task_renamed_during_its_run_is_marked_and_not_run_again(workspace):
    def rename(prompt):
        workspace.write("tasks.md", workspace.read("tasks.md").replace("Weekly report", "Other title"))
        return "Done."

    agent = workspace.agent(rename)
    workspace.write("tasks.md", REPORT)
    workspace.tick_through("2027-03-01 09:00", "2027-03-01 09:02")
    assert len(agent.prompts) == 1
    assert "status: done" in workspace.read("tasks.md")


def test_two_tasks_may_share_a_title_and_a_new_namesake_is_not_lost(workspace):
    agent = workspace.agent()
    workspace.write("tasks.md", REPORT + "\n" + REPORT.replace("merges", "tests"))
    workspace.tick("2027-03-01 09:00")
    assert workspace.read("tasks.md").count("status: done") == 2
    workspace.write("tasks.md", REPORT.replace("merges", "bugs"))
    workspace.tick("2027-03-01 09:10")
    assert len(agent.prompts) == 3


def test_a_recurring_due_moves_on_and_an_old_due_repeats_nothing(workspace):
    agent = workspace.agent()
    text = REPORT.replace("09:00", "09:00 (recurring: 0 9 * * MON)")
    workspace.write("tasks.md", text)
    workspace.tick("2027-03-01 09:00")
    assert "- due: 2027-03-08 09:00 (recurring: 0 9 * * MON)\n" in workspace.read("tasks.md")
    workspace.write("tasks.md", text)
    workspace.tick("2027-03-02 09:00")
    assert len(agent.prompts) == 1
    workspace.tick("2027-03-08 09:00")
    assert len(agent.prompts) == 2


def test_a_task_and_its_cron_job_fire_once_with_the_tasks_action(workspace):
    agent = workspace.agent()
    workspace.add_job("0 9 * * MON", id="cron-1", command="echo cron >> log")
    workspace.write("tasks.md", REPORT + "- cronJobId: cron-1\n")
    for day in ("02-28", "03-01", "03-02", "03-08"):
        workspace.tick(f"2027-{day} 09:00")
    assert len(agent.prompts) == 2
    assert workspace.lines("log") == []


def test_to_dos_due_together_share_one_message_and_are_never_rewritten(workspace):
    text = "- [ ] Pay rent 📅 2027-03-01 🔁 every month\n- [ ] Renew due: 2027-03-01\n- [ ] Someday\n"
    workspace.write("tasks.md", text)
    for day in ("02-28", "03-01", "03-02", "04-01"):
        workspace.tick(f"2027-{day} 09:00")
    assert workspace.texts() == ["• Pay rent\n• Renew", "Pay rent"]
    assert workspace.read("tasks.md") == text


def test_notes_add_to_dos_and_never_tasks(workspace):
    workspace.configure('tasks = ["notes/**/*.md"]')
    workspace.tick("2027-03-01 08:00")
    workspace.write(
        "../notes/a/b.md", "- [ ] Call due: 2027-03-01\n\n### X\n- due: 2027-03-01\n- command: touch ran\n"
    )
    workspace.tick("2027-03-01 09:00")
    assert workspace.texts() == ["Call"]
    assert not (workspace.project / "ran").exists()
    tasks.done(workspace.session, "call")
    assert workspace.lines("notes/a/b.md")[0] == "- [x] Call due: 2027-03-01"


def test_a_snoozed_to_do_comes_back_once(workspace):
    workspace.write("tasks.md", "- [ ] Call due: 2027-03-01\n")
    workspace.tick("2027-03-01 09:00")
    tasks.snooze(workspace.session, "call", "2h")
    workspace.tick_through("2027-03-01 10:00", "2027-03-01 13:00", 60)
    assert workspace.texts() == ["Call", "Call"]


def test_with_no_agent_a_prompt_is_sent_once_and_stays_open(workspace):
    workspace.write("tasks.md", REPORT)
    workspace.tick_through("2027-03-01 09:00", "2027-03-01 09:05")
    assert workspace.texts() == ["Collect the merges."]
    assert workspace.read("tasks.md") == REPORT
    agent = workspace.agent()
    workspace.tick("2027-03-01 09:06")
    assert len(agent.prompts) == 1


def test_running_a_task_early_finishes_it(workspace):
    agent = workspace.agent()
    workspace.write("tasks.md", REPORT)
    running.run(workspace.at("2027-02-20 09:00").session, "weekly")
    workspace.write("tasks.md", REPORT)
    workspace.tick("2027-03-01 09:00")
    assert len(agent.prompts) == 1


def test_lost_state_is_announced_and_fires_nothing_backwards(workspace):
    workspace.add_job("0 8 * * *", remind="daily")
    workspace.write("tasks.md", "- [ ] Told due: 2027-03-01\n- [ ] Untold due: 2027-03-02\n")
    workspace.tick("2027-03-01 09:00")
    shutil.rmtree(workspace.root / "state")
    workspace.tick("2027-03-02 09:00")
    assert [message.title for message in workspace.messages()] == ["State was lost", "Reminder"]
    assert workspace.texts()[1] == "Untold"


def test_a_damaged_ledger_is_kept_aside_and_counts_as_lost(workspace):
    workspace.write("tasks.md", "- [ ] Told due: 2027-03-01\n")
    workspace.tick("2027-03-01 09:00")
    workspace.write("state/ledger.jsonl", b"\0\0garbage\n")
    workspace.tick("2027-03-01 09:01")
    assert [message.title for message in workspace.messages()] == ["Reminder", "State was lost"]
    assert workspace.read("state/ledger.damaged").endswith("garbage\n")
