"""MCP and the page keep one session. It must show what a new one would."""

import pytest

from runner.engine import view
from runner.ops import jobs, running, schedules

CHANGES = {
    "an edit": lambda w: w.add_job("every 1h", id="more", command="true"),
    "a new file": lambda w: w.write("tasks.md", "- [ ] Milk due: 2027-02-01"),
    "a new note": lambda w: w.write("../notes/deep/new.md", "- [ ] Call due: 2027-02-01"),
    "an edited note": lambda w: w.write("../notes/old.md", "- [x] Write due: 2027-02-01"),
    "a removed note": lambda w: (w.project / "notes/old.md").unlink(),
    "a setting": lambda w: w.configure('timezone = "Asia/Tokyo"'),
    "a skill that was missing": lambda w: w.write("skills/tidy/SKILL.md", "Tidy up."),
    "a run by another process": lambda w: running.run(w.session, "daily"),
    "a pause by another process": lambda w: schedules.pause(w.session, "daily"),
    "the time": lambda w: w.at("2027-01-04 09:00"),
}


@pytest.fixture
def kept(workspace):
    workspace.configure('tasks = ["notes/**/*.md"]')
    workspace.write("../notes/old.md", "- [ ] Write due: 2027-02-01")
    workspace.add_job("0 9 * * *", id="daily", command="true")
    workspace.add_job("0 9 1 6 *", id="skilled", prompt="Tidy.", skills=["tidy"])
    workspace.tick("2027-01-04 08:00")
    return workspace.session


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_it_sees_each_change(workspace, kept, change):
    before = jobs.listing(kept)
    change(workspace)
    assert before != jobs.listing(kept) == jobs.listing(workspace.session)


def test_it_loads_nothing_while_nothing_changes(kept, monkeypatch):
    before = jobs.listing(kept)
    monkeypatch.delattr(view, "load")
    assert jobs.listing(kept) == before
