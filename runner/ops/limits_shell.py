"""What can change, release or redirect a shell line. Each method returns the cause, or nothing."""

from collections import defaultdict

from runner.core.job import Job

_AROUND_A_LINE = {"if", "probe", "setup", "cwd", "isolation", "after", "watch", "deliver", "origin"}
"""On a prompt or a reminder: its lines, and what says where they run, when, and who sees their output."""


def has_shell_line(job: Job) -> bool:
    return bool(job.command or job.if_ or job.probe or job.setup)


class ShellLines:
    """The shell lines of a workspace. Held jobs count, since a caller could supply what they lack."""

    def __init__(self, written: list[Job], default_targets: tuple[str, ...] = ()) -> None:
        self._default_targets = default_targets
        self._jobs = {job.id: job for job in written}
        self._releases = _releases(written)

    def changed_by(self, job: Job, changed: set[str]) -> str:
        # Whatever guards a command, such as its condition or its worktree, is part of it.
        if job.command or (has_shell_line(job) and changed & _AROUND_A_LINE):
            return (
                "Shell lines (command, if, probe, setup) cannot be added or changed from here, "
                "nor can their guards or targets."
            )
        return self.released_by(job.id)

    def released_by(self, job_id: str) -> str:
        if job_id not in self._releases:
            return ""
        return (
            f'"{job_id}" decides when the shell line of {self._releases[job_id]} runs, so it is guarded too.'
        )

    def tied_to(self, job_id: str) -> str:
        if job_id in self._jobs and has_shell_line(self._jobs[job_id]):
            return f"{job_id} has a shell line, whose guards cannot be passed over from here."
        return self.released_by(job_id)

    def redirected_by(self, job: Job, origin: str) -> str:
        """A job is handed the output of those that it follows."""
        for upstream in self._upstream_of(job):
            usual = {"local", *self._default_targets, *upstream.deliver}
            if origin and job.origin in ("", origin):
                usual |= {"origin", origin}
            if has_shell_line(upstream) and (others := set(job.deliver) - usual):
                return f"That would send the output of {upstream.id}, a shell job, to {min(others)}."
        return ""

    def _upstream_of(self, job: Job) -> list[Job]:
        found: dict[str, Job] = {}
        ahead = list(job.after)
        while ahead:
            name = ahead.pop()
            if name in self._jobs and name not in found:
                found[name] = self._jobs[name]
                ahead += found[name].after
        return list(found.values())


def _releases(jobs: list[Job]) -> dict[str, str]:
    """For each id that a shell job depends on, by `after` or `cronJobId`, that job's id."""
    depends_on: dict[str, list[str]] = defaultdict(list)
    for job in jobs:
        depends_on[job.id] += job.after
        if job.pair:
            depends_on[job.id].append(job.pair)
            depends_on[job.pair].append(job.id)
    releases: dict[str, str] = {}
    for job in filter(has_shell_line, jobs):
        ahead = list(depends_on[job.id])
        while ahead:
            name = ahead.pop()
            if name not in releases:
                releases[name] = job.id
                ahead += depends_on[name]
    return releases
