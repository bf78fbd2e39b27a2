"""Turning "show it that job's last output" into `after`, which also waits for that job."""

from collections.abc import Mapping
from datetime import tzinfo
from itertools import islice, pairwise

from runner.core.job import Job
from runner.core.schedule import slots
from runner.importers.draft import Draft

_COMPARED = 60
"""Slots; enough for a daily job to meet each weekday and two month ends."""


def link(drafts: list[Draft], jobs: Mapping[str, Job], now: float, zone: tzinfo) -> None:
    """`jobs` has, by key, the job of each draft and of each earlier import."""
    by_key = {draft.key: draft for draft in drafts}
    for draft in drafts:
        linked = []
        for key in dict.fromkeys(draft.after):
            if key not in jobs:
                draft.hold(f"It was shown the output of the job {key}, which is finished or gone.")
            elif draft.key in _upstream(key, by_key):
                draft.hold(f"It and {jobs[key].id} were shown each other's output, which `after` cannot do.")
            else:
                linked.append(jobs[key])
        for other in linked:
            if _keeps_up(other, jobs[draft.key], now, zone):
                draft.note(
                    f"It is shown the output of {other.id}, and skips a run when that has no new success."
                )
            else:
                draft.hold(f"It runs more often than {other.id}, and `after` would skip the runs in between.")
        draft.fields["after"] = [other.id for other in linked]
    stopped = {key for key, job in jobs.items() if job.paused} | {d.key for d in drafts if d.holds}
    for draft in (draft for draft in drafts if draft.key not in stopped):
        for key in sorted(_upstream(draft.key, by_key) & stopped):
            draft.hold(f"It would wait for {jobs[key].id}, which is paused.")


def _upstream(key: str, drafts: Mapping[str, Draft]) -> set[str]:
    seen: set[str] = set()
    ahead = [key]
    while ahead:
        draft = drafts.get(ahead.pop())
        new = set(draft.after if draft else ()) - seen
        seen |= new
        ahead += new
    return seen


def _keeps_up(upstream: Job, job: Job, now: float, zone: tzinfo) -> bool:
    """Whether the upstream job has a slot between any two of the job's."""
    theirs, own = upstream.timing, job.timing
    if not (theirs and own):
        return True
    return all(
        (theirs.next_after(before, upstream.zone(zone), now) or float("inf")) <= slot
        for before, slot in pairwise(islice(slots(own, now, job.zone(zone), now), _COMPARED))
    )
