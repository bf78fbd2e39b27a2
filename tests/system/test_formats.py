"""What a release has stored opens, whole, in every later one. Never regenerate these folders."""

import shutil
from pathlib import Path

from runner.ops import logs, messages, stats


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
