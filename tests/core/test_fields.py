import pytest

from runner.core.errors import Invalid
from runner.core.fields import build_job, entry

BASE = {"schedule": "1h", "command": "true"}


def test_keys_match_whatever_their_case_or_separator():
    job = build_job(BASE | {"Catch-Up": "SKIP", "maxRuns": 2.0, "TAGS": "#a #b, c", "enabled": "no"})
    assert (job.catch_up, job.max_runs, job.tags, job.paused) == ("skip", 2, ("a", "b", "c"), True)


def test_unknown_keys_are_kept_and_an_entry_reads_back():
    job = build_job(BASE | {"id": "a", "problem": "slow", "comment": {"by": ["é"]}, "deliver": "a, b"})
    assert job.extra == {"problem": "slow", "comment": '{"by":["é"]}'}
    assert build_job(entry(job)) == job


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"shedule": "2h"}, 'Did you mean "schedule"'),
        ({"Schedule": "2h"}, "given twice"),
        ({"prompt": "too"}, "exactly one"),
        ({"retries": -1}, "whole number"),
        ({"silent": "maybe"}, "true or false"),
        ({"timeout": "0"}, "more than 0"),
        ({"expires": "in 2h"}, "Write a date"),
        ({"id": "../x"}, "may hold only"),
        ({"name": "\ud83d"}, "half of a character"),
        ({"name": "x" * 100_001}, "longer than 100,000"),
    ],
)
def test_a_wrong_field_names_its_fault(fields, cause):
    with pytest.raises(Invalid, match=cause):
        build_job(BASE | fields)
