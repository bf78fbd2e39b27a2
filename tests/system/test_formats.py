"""What a release has stored opens, whole, in every later one. Never regenerate these folders."""

import shutil
from pathlib import Path

import pytest

from runner.ops import logs, messages, requests, stats


def test_format_1(workspace):
    shutil.copytree(Path(__file__).with_name("format-1"), workspace.root, dirs_exist_ok=True)
    session = workspace.at("2027-03-01 12:00").session
    before = workspace.texts()
    assert {"daily", "Told", "Answer."} <= set(before)
    assert [item.message.text for item in messages.inbox(session).undelivered] == ["Waiting"]
    assert logs.runs(session, "daily")[0].sections["Output"] == "daily"
    assert stats.stats(session).total.calls == 1
    for day in (1, 2, 3):
        workspace.tick(f"2027-03-0{day} 12:00")
    assert workspace.texts()[len(before) :] == ["daily"]


@pytest.mark.parametrize("in_git", [False, True])
def test_format_2(workspace, in_git):
    """It has an approved plan, a grant, a request that waits, a watch's baseline and a pushed event."""
    shutil.copytree(Path(__file__).with_name("format-2"), workspace.root, dirs_exist_ok=True)
    workspace.write("../alarms.txt", "")
    if in_git:
        workspace.write(".gitignore", "/state\n/runs\n")
        workspace.put_in_git()
    session = workspace.at("2027-03-01 12:00").session
    before = workspace.texts()
    assert {"daily", "granted"} <= set(before)
    assert logs.runs(session, "daily")[0].sections["Output"] == "daily"
    assert [grant.job for grant in requests.grants(session)] == ["granted"]
    [waiting] = requests.open_requests(session)

    def news(when):
        known = len(workspace.texts())
        workspace.tick(when)
        return sorted(workspace.texts()[known:])

    assert news("2027-03-01 12:00") == ["build 7"]
    requests.approve(session, waiting.id)
    assert news("2027-03-01 12:01") == ["deployed"]
    workspace.write("../alarms.txt", "pump stopped\n")
    assert news("2027-03-01 12:30") == ["The pump has stopped."]
    workspace.write("../alarms.txt", "")
    workspace.write("notes/new.md", "Unseen.\n")
    assert news("2027-03-02 10:00") == ["daily", "granted", "new: .octo/notes/new.md"]
    assert not requests.open_requests(session) and not workspace.lines("calls"), "it asked or planned again"
