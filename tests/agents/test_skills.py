import pytest

from runner.agents import skills
from runner.core.errors import RunnerError
from runner.system.workspace import Workspace


@pytest.fixture
def load(project):
    return lambda *names: skills.load(Workspace(project / ".octo"), project, names)


def write(base, name, text):
    (base / "skills" / name).mkdir(parents=True)
    (base / "skills" / name / "SKILL.md").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_skills_load_in_order_and_the_nearest_wins(load, project, home):
    write(project / ".octo", "a", "Workspace A")
    write(project / ".claude", "a", "Project A")
    write(project / ".agents", "b", "Project B")
    write(home / ".claude", "b", "Personal B")
    write(home / ".codex", "c", "Personal C")
    text = load("c", "a", "b")
    assert text.split("\n\n")[2::3] == ["Personal C", "Workspace A", "Project B"]
    assert str(home / ".codex" / "skills" / "c") in text


def test_loose_frontmatter_is_cut_off(load, project):
    write(project / ".octo", "a", "\ufeff---\r\ndescription: Use when: always\r\n---\r\nOne\r\n---\r\nTwo")
    assert load("a").endswith("\n\nOne\n---\nTwo")
    assert "description" not in load("a")


@pytest.mark.parametrize(
    ("text", "said"),
    [("---\nname: a\nText", "not closed"), ("---\nname: a\n---\n", "no instructions"), (b"\xff", "be read")],
)
def test_a_broken_skill_names_its_file(load, project, text, said):
    write(project / ".octo", "a", text)
    with pytest.raises(RunnerError, match=f"skills/a/SKILL.md.*{said}"):
        load("a")


def test_a_missing_skill_gets_a_suggestion(load, project):
    write(project / ".octo", "triage", "Text")
    with pytest.raises(RunnerError, match='Did you mean "triage"'):
        load("traige")


def test_a_name_is_never_a_path(load, project):
    write(project / ".octo", "a", "Text")
    for name in ("../skills/a", str(project / ".octo" / "skills" / "a"), "", "a\0"):
        with pytest.raises(RunnerError, match="no skill"):
            load(name)
