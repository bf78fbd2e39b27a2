"""cron.json and config.toml as people save them."""

import re

import pytest

from runner.core.errors import BrokenFile
from runner.files import editing
from runner.files.config_file import ConfigFile
from runner.files.cron_file import CronFile

CRON = """{"version": 1, "jobs": [
{"id": "a", "schedule": "1h", "command": "ls"},
{"schedule": "2h", "remind": "Té"}
]}
"""
CONFIG = 'timezone = "Asia/Tokyo"\nmax_parallel = 2\n\n[agents.main]\nkind = "command"\ncommand = ["cat"]\n'


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("}\n]}", "},\n]}", ":3: .*stray comma"),
        ('"ls"}', '"ls",}', ":2: .*stray comma"),
        ("},\n", "}\n", ":2: .*expecting ','"),
        ("\n]}\n", "", ":3: .*ends too early"),
        ('"ls"', "“ls”", ":2: .*straight double quotes"),
        ('"ls"', '"C:\\dir"', ":2: .*backslash"),
        ('"ls"', '"l\ns"', ":2: .*line break"),
        (' "ls"', '\xa0"ls"', ":2: .*no-break"),
        ("[\n", "[\n// mine\n", ":2: .*no comments"),
        ('{"version"', '```json\n{"version"', ":1: .*code fence"),
        ('"version": 1', '"version": 2', ":1: has version 2"),
    ],
)
def test_broken_json_names_its_line_and_cause(old, new, problem):
    with pytest.raises(BrokenFile, match=f"cron.json{problem}"):
        CronFile(CRON.replace(old, new))


@pytest.mark.parametrize("new", ['"ls", "command": "rm"', '"ls", "timout": "1m"', '"\\ud83d"', "[1]"])
def test_a_broken_job_leaves_the_others(new):
    jobs, problems, broken = CronFile(CRON.replace('"ls"', new)).jobs()
    assert ([job.remind for job in jobs], [problem.line for problem in problems], broken) == (
        ["Té"],
        [2],
        ["a"],
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), (" = ", "\xa0=\t"), ("max_parallel = 2", 'Max-Parallel = "2"'), ('["cat"]', '"cat"')],
)
def test_config_reads_the_same_however_it_is_saved(old, new):
    assert ConfigFile(CONFIG.replace(old, new)).config == ConfigFile(CONFIG).config


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("Asia/Tokyo", "Tokio", ':1: timezone "Tokio"'),
        ('"Asia/Tokyo"', "“Asia/Tokyo”", ":1: .*straight quotes"),
        ("max_parallel", "max_paralel", ':2: .*Did you mean "max_parallel"'),
        ("= 2", "= 2\nmaxParallel = 3", ":2: max_parallel is given twice"),
        ('"command"', '"shell"', ":5: kind: .*Write claude"),
        ('["cat"]', '["cat"]\ndeliver = ["local"]', ":7: .*above the first"),
        ('"cat"', '"C:\\dir"', ":6: .*backslash twice"),
        ("\n", "\r", ":1: .*line ends"),
    ],
)
def test_a_fault_in_config_names_its_line_and_cause(old, new, problem):
    try:
        [found] = ConfigFile(CONFIG.replace(old, new)).problems
    except BrokenFile as error:
        found = error.problem
    assert re.match(f"config.toml{problem}", str(found))


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ("a\né".encode("cp1252"), ":2: is not UTF-8"),
        ("a".encode("utf-16"), ":1: is not UTF-8"),
        (b"a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> other\n", ":2: has merge conflict"),
    ],
)
def test_a_file_that_is_not_plain_text_is_refused(data, problem):
    with pytest.raises(BrokenFile, match=problem):
        editing.decode(data, "file")


def test_files_saved_on_windows_work_through_the_command(workspace):
    for name, text in (("cron.json", CRON), ("config.toml", CONFIG)):
        workspace.write(name, text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert {job["text"]: job["next"][-6:] for job in workspace.json("cron", "list")} == {
        "ls": "+09:00",
        "Té": "+09:00",
    }
