"""Jobs that run on change, pushed events, and `serve`."""

import hmac
import json
import re
from contextlib import contextmanager
from urllib.parse import quote

import pytest
import requests

from runner import stamp
from runner.core.job import Job
from runner.ops import Session, events, jobs, limits, logs, sources
from tests.gates.documents import check, rss
from tests.gates.test_files import SAVE, saved
from tests.support.workspace import wait_for

SECRET = "a-long-enough-secret-0123"


def test_cron_stays_idle_until_a_file_or_an_event_comes(workspace):
    workspace.add_job("", id="sort", watch=["inbox/**/*.txt", "event:deploy"], command=SAVE)
    workspace.write("../inbox/deep/old.txt", "old")
    workspace.tick("2027-03-01 08:00")
    changes = [
        lambda: workspace.write("../inbox/deep/old.txt", "edited in place"),
        lambda: workspace.write("../inbox/deep/er/new.txt", ""),
        lambda: workspace.cli("event", "Deploy", input="v1.2\n"),
    ]
    for number, change in enumerate(changes):
        assert workspace.tick(workspace.now + 60) is None
        change()
        workspace.tick(workspace.now + 60)
        assert len(saved(workspace)) == number + 1
    assert [run[0]["kind"] for run in saved(workspace)] == ["changed", "new", "pushed"]
    assert saved(workspace)[2][0]["text"] == "v1.2"
    assert jobs.show(workspace.session, "sort").words == "on change"


def test_a_check_on_change_polls_a_url_at_the_beat_and_needs_no_beat_for_files(workspace, agent, site):
    workspace.write("HEARTBEAT.md", f"- Tell me\n  - watch: notes, {site.url}\n  - every: change\n")
    workspace.tick_through("2027-03-01 08:00", "2027-03-01 09:05")
    assert len(site.statuses) == 3 and agent.prompts == []
    workspace.write("../notes/a", "")
    workspace.tick("2027-03-01 09:06")
    assert len(agent.prompts) == 1


def test_a_list_of_bare_folders_is_a_watch(workspace, agent, beat):
    check(workspace, "watch: notes, wiki")
    beat(2)
    assert agent.prompts == []
    workspace.write("../wiki/a", "")
    beat()
    assert "new: wiki/a" in agent.prompts[0]


def test_a_failed_run_on_change_backs_off_and_meets_its_events_again(workspace):
    command = f"date +%N > inbox/mess; echo >> tries; test -e mended && {{ {SAVE}; }}"
    workspace.add_job("", watch=["inbox"], command=command)
    workspace.tick("2027-03-01 07:59")
    workspace.write("../inbox/a", "")
    workspace.tick_through("2027-03-01 08:00", "2027-03-01 08:20")
    assert len(workspace.lines("tries")) == 3
    workspace.write("../mended", "")
    workspace.tick("2027-03-01 08:21")
    assert saved(workspace)[0][0]["path"] == "inbox/a"


def test_why_shows_the_events_that_wait_for_a_slot(workspace):
    workspace.add_job("0 9 * * *", id="digest", watch=["event:note"], remind="Notes")
    for text in ("first", "second"):
        events.push(workspace.at("2027-03-01 08:00").session, "note", text)
    workspace.tick()
    assert "2 events wait: first; second" in logs.why(workspace.session, "digest")["digest"]
    workspace.tick("2027-03-01 09:00")
    assert workspace.texts() == ["Notes\n\nfirst\nsecond"]
    assert "wait:" not in logs.why(workspace.session, "digest")["digest"]


def test_an_event_is_refused_if_no_job_watches_it_but_kept_while_the_file_is_broken(workspace):
    workspace.add_job("", watch=["event:deploy"], remind="Deployed")
    workspace.tick("2027-03-01 08:00")
    assert 'Did you mean "deploy"?' in workspace.cli("event", "deplyo", status=1).stderr
    assert "1 MB" in workspace.cli("event", "deploy", input="x" * 2_000_000, status=2).stderr
    sound = workspace.read("cron.json")
    workspace.write("cron.json", sound[:-9])
    workspace.cli("event", "deploy", "meanwhile")
    workspace.write("cron.json", sound)
    workspace.tick("2027-03-01 08:01")
    assert workspace.texts() == ["Deployed\n\nmeanwhile"]


def test_a_yes_covers_the_events_that_were_shown_and_later_ones_ask_again(workspace):
    workspace.add_job("", watch=["inbox"], approval="required", command=SAVE)
    workspace.cli("tick")
    for name in "ab":
        workspace.write(f"../inbox/{name}", "")
        workspace.cli("tick")
    for _ in "ab":
        [request] = workspace.json("requests")
        workspace.cli("approve", request["id"])
        workspace.cli("tick")
    assert [[event["path"] for event in run] for run in saved(workspace)] == [["inbox/a"], ["inbox/b"]]


def test_a_recurring_prompt_is_shown_what_it_last_sent(workspace, agent):
    workspace.add_job("0 9 * * *", prompt="Write the digest.")
    workspace.tick("2027-03-01 08:59")
    for day, agent.reply in enumerate(["Rain.\nAnd a new release.", "[SILENT]", "Sun."], 1):
        workspace.tick(f"2027-03-0{day} 09:00")
    assert ["```data\nRain.\nAnd a new release.\n```" in prompt for prompt in agent.prompts] == [
        False,
        True,
        True,
    ]


def test_ping_url_is_called_every_five_minutes_and_the_ticks_between_stay_idle(workspace, site, monkeypatch):
    monkeypatch.setenv("PING", site.url)
    workspace.configure('ping_url = "${PING}"')
    workspace.add_job("0 9 * * *", remind="Hello")
    start = workspace.at("2027-03-01 08:00").now
    busy = [minute for minute in range(12) if workspace.tick(start + 60 * minute + 1)]
    assert busy == [0, 5, 10] and len(site.statuses) == 3
    site.status = 500
    report = workspace.tick(start + 15 * 60)
    assert report.ok and "ping_url answered 500" in str(report.problems[0])


@contextmanager
def serving(workspace, *options):
    """Yields the first line that it prints."""
    with workspace.spawn("serve", *options, env={"RUNNER_EVENT_SECRET": SECRET}) as server:
        try:
            yield server.stdout.readline()
        finally:
            server.terminate()
            assert "Traceback" not in server.communicate()[0]


def test_serve_follows_a_folder_that_comes_goes_and_comes_back(workspace):
    workspace.add_job("", watch=["drop/box"], command='echo "$RUNNER_EVIDENCE" >> seen')

    def drop(name):
        workspace.write(f"../drop/box/{name}", "")
        wait_for(lambda: f"new: drop/box/{name}" in workspace.lines("seen"))
        # Files that keep coming during its runs would be taken for a loop, and pause the job for a minute.
        wait_for(lambda: not workspace.session.look().facts.running)

    with serving(workspace):
        wait_for((workspace.state / "last-tick").exists)
        drop("a")
        drop("deep/b")
        (workspace.project / "drop").rename(workspace.project / "away")
        drop("c")
        drop("d")
    assert not stamp.skip_tick(str(workspace.root)), "cron must not trust a stamp that lacks the files"


def test_listen_takes_signed_posts_once_and_refuses_the_rest(workspace):
    workspace.add_job("", watch=["event:hook"], command=SAVE)
    bearer = {"Authorization": f"Bearer {SECRET}"}
    form = f"payload={quote(json.dumps({'action': 'opened'}))}".encode()
    signed = {"X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), form, "sha256").hexdigest()}
    signed |= {"X-GitHub-Event": "issues", "X-GitHub-Delivery": "72d3162e"}
    with serving(workspace, "--listen", "0") as greeting:
        base = re.search(r"http://127\.0\.0\.1:\d+/events/", greeting)[0]

        def post(body, headers, name="hook"):
            return requests.post(base + name, data=body, headers=headers, timeout=30).status_code

        assert post(b"x", {}) == post(b"x", signed) == post(b"x", {"Authorization": "Bearer wröng"}) == 401
        assert post(b"x", bearer, "other") == 404
        assert post(b"x" * (2**20 + 1), bearer) == post(iter([b"x" * 2**19] * 2 + [b"x"]), bearer) == 413
        assert post(form, signed) == post(form, signed) == post("läst".encode(), bearer) == 202
        wait_for(lambda: "läst" in workspace.read("../events"))
    first, last = (event for run in saved(workspace) for event in run)
    assert (json.loads(first["text"]), first["topic"], last["text"]) == (
        {"action": "opened"},
        "issues",
        "läst",
    )


def test_listen_wants_a_secret(workspace):
    assert "RUNNER_EVENT_SECRET" in workspace.cli("serve", "--listen", "0", status=2).stderr


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"probe": "curl \"$SITE_URL\" | awk '{print $NF}'"}, "uses $SITE_URL, which is not set"),
        ({"watch": ["source:mial"]}, 'no "mial" under [sources]'),
        ({"watch": [".octo"], "lead": "2h"}, "lead does nothing"),
        ({"probe": "A=1; for FILE in *; do echo $A $FILE ${B:-x} $RUNNER_JOB_ID $HOME; done"}, None),
    ],
)
def test_lint_names_a_gate_that_cannot_work(workspace, fields, warning):
    workspace.add_job("0 9 * * *", remind="Look", **fields)
    done = workspace.cli("lint", status=None)
    warnings = [line for line in (done.stdout + done.stderr).splitlines() if "warning:" in line]
    assert [warning in line for line in warnings] == ([True] if warning else [])


def test_a_forced_run_gets_an_empty_list_and_leaves_the_events_waiting(workspace):
    workspace.add_job("0 0 1 1 *", id="sort", watch=["event:note"], command=SAVE)
    workspace.cli("event", "note", "one")
    workspace.cli("cron", "run", "sort", "--force")
    workspace.cli("cron", "run", "sort")
    assert [[event["text"] for event in run] for run in saved(workspace)] == [[], ["one"]]


def test_a_job_on_change_whose_folder_is_missing_backs_off(workspace):
    workspace.add_job("", watch=["inbox"], cwd="gone", remind="News")
    start = workspace.at("2027-03-01 08:00").now
    assert [minute for minute in range(20) if workspace.tick(start + 60 * minute)] == [0, 5]
    [report] = workspace.texts()
    assert "does not exist" in report


def test_sources_can_be_read_and_tried_without_moving_a_cursor(workspace, site):
    site.body = rss(["first"])
    workspace.configure(tables=f'[sources]\nnews = "{site.url}"\n')
    workspace.add_job("0 9 * * *", id="news", watch=["source:news"], remind="News")
    workspace.tick("2027-03-01 08:00")
    site.body = rss(["first", "second"])
    agent = Session(workspace.root, untrusted=True)
    assert "```data\nentry: second" in sources.for_agent(agent, "news", 1)
    with pytest.raises(limits.Refused):
        sources.for_agent(agent, site.url, 1)
    draft = Job(id="draft", if_="false", watch=("source:news",), probe="no-such-program")
    trials = sources.try_gates(workspace.session, draft)
    assert [(trial.passes, trial.failed) for trial in trials] == [
        (False, False),
        (True, False),
        (False, True),
    ]
    workspace.tick("2027-03-01 09:00")
    assert "second" in workspace.texts()[0]


def test_doctor_reads_each_source_but_not_those_of_a_clone_that_was_never_run(workspace, site):
    site.body = rss(["first"])
    workspace.configure(tables=f'[sources]\nnews = "{site.url}"\nmail = "${{MAIL_URL}}"\n')
    workspace.add_job("0 9 * * *", probe='curl "$SITE_URL"', remind="Down")
    workspace.put_in_git()
    workspace.git("clone", "-q", ".", "../clone")
    for command in (["doctor"], ["source", "test", "news"]):
        workspace.cli("-w", "../clone/.octo", *command, status=None)
    assert site.statuses == []
    workspace.cli("tick")
    said = " ".join(workspace.cli("doctor", status=None).stdout.split())
    assert "The feed can be read" in said and "MAIL_URL is not set" in said and "uses $SITE_URL" in said
