"""The benchmark's week, held to its claims."""

from tests.benchmarks import week


def test_with_gates_no_quiet_beat_is_paid_for_and_no_event_is_missed_or_told_twice(tmp_path):
    gated = week.replay(tmp_path, week.gated_file())
    assert (gated.paid_quiet_beats, gated.missed, gated.twice) == (0, 0, 0)
    beats = 7 * 28
    assert 10 * (gated.cheap + gated.full) <= beats
