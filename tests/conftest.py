import os

import pytest

from tests.support.workspace import Project

KEPT = ("PATH", "LANG", "TMPDIR", "PYTEST_CURRENT_TEST")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch HOME and an environment with none of the machine's keys, logins or desktop."""
    for name in list(os.environ):
        if name not in KEPT and not name.startswith("RUNNER_TEST_"):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.setenv("TZ", "UTC")
    return folder


@pytest.fixture
def workspace(tmp_path):
    project = Project(tmp_path / "project")
    yield project
    project.close()
