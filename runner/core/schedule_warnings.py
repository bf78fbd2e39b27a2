"""Schedules that run as written, but perhaps not as they were meant."""

from collections.abc import Iterable, Iterator

from runner.core.errors import Problem
from runner.core.job import Job
from runner.core.schedule import Rule

_BARE_CRON = "0123456789 *,-/"


def schedule_warnings(jobs: Iterable[Job]) -> Iterator[Problem]:
    for job in jobs:
        if job.max_runs and job.one_shot:
            cause = "max_runs has no effect, since the job runs only once. Give it a recurring schedule."
            yield Problem(job.file, job.line, cause, warning=True)
        # Bare cron has no doubts, and parsing each of thousands would double a tick's time.
        if job.schedule.strip(_BARE_CRON) and isinstance(rule := job.timing, Rule) and rule.doubt:
            cause = f'"{job.schedule}" runs {rule.describe()}, but {rule.doubt}.'
            yield Problem(job.file, job.line, cause, warning=True, tell_once=True)
