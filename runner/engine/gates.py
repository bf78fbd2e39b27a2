"""The free gates: `if`, `probe` and `watch`. All of a job's gates must say yes."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from runner.core.dates import MINUTE, format_duration
from runner.core.errors import RunnerError
from runner.core.job import Job, JobSpec, digest
from runner.core.message import capped, diff, one_line, printable
from runner.engine import watches
from runner.engine.watches import Content, Snapshot
from runner.system import durable
from runner.system.processes import Finished, Supervisor
from runner.system.workspace import Workspace

if TYPE_CHECKING:
    from runner.agents.contract import Acts

EVIDENCE_LIMIT = 8000
_DEFAULT_TIMEOUT = JobSpec().timeout
_NOT_FOUND = re.compile(r"^\S*sh: (?:line )?(?:\d+: )?.+: (?:command )?not found$", re.MULTILINE)
"""A pipeline hides the exit status of a missing program; the shell's complaint gives it away."""
_SLEEP_ON = re.compile(r'\{.*"wakeAgent"\s*:\s*false\b.*\}')


def _gate(key: str) -> str:
    return key.removesuffix(" shown").removesuffix(" doubted")


class Gates:
    """One look at a job's gates. `seen` maps each gate to the digest of the last evidence handled.

    The evidence behind a digest is kept under state/seen, to make the next diff from.
    """

    def __init__(
        self,
        workspace: Workspace,
        job: Job,
        seen: Mapping[str, str],
        supervisor: Supervisor,
        env: Mapping[str, str],
        redact: Callable[[str], str],
    ) -> None:
        self._workspace, self._job, self._supervisor, self._env = workspace, job, supervisor, env
        self._redact, self._cwd = redact, workspace.folder(job.cwd)
        self._folder = workspace.state / "seen" / job.id
        self._timeout = MINUTE if job.timeout == _DEFAULT_TIMEOUT else job.seconds_allowed
        self._keys = {item: f"watch {digest(job.cwd, item)}" for item in job.watch}
        wanted = {"probe", *self._keys.values()}
        self._needed = set(seen.values())
        self.unhandled = {key: value for key, value in seen.items() if _gate(key) in wanted}
        """What to remember if the evidence is not dealt with: first sights and quiet probes."""
        self._new: dict[str, str] = {}
        self._evidence: list[str] = []

    @property
    def evidence(self) -> str:
        return capped(printable(self._redact("\n\n".join(self._evidence))), EVIDENCE_LIMIT)

    def closed(self) -> str:
        """Why the job stays quiet, or nothing. Raises RunnerError if a gate cannot run."""
        job = self._job
        if job.if_ and (code := self._shell("if", job.if_).code):
            return f"its `if` exited {code}"
        reasons = [self._look_at_probe() if job.probe else "", self.look_at_watches() if job.watch else ""]
        return next(filter(None, reasons), "")

    def handled(self, wrote: bool = False, acts: "Acts | None" = None) -> dict[str, str]:
        """What to remember once the evidence is dealt with. `wrote`: the run could change files."""
        seen = {key: value for key, value in self.unhandled.items() if _gate(key) not in self._new}
        seen |= self._new
        for item, key in self._keys.items():
            if wrote and key in seen and not watches.is_url(item):
                with suppress(OSError, RunnerError):
                    seen |= self._without_own_edits(item, key, seen[key], acts)
        return seen

    def _without_own_edits(self, item: str, key: str, shown: str, acts: "Acts | None") -> dict[str, str]:
        """A job's own edits must not wake it. Someone else's may pass for its own, so they stay evidence."""
        before = self._load(shown)
        after = self._snapshot(item, before)
        doubted, seen = f"{key} doubted", {}
        # What a script makes looks like an arrival, and would wake its job for ever.
        if acts and not (acts.opaque and doubted in self.unhandled):
            for name in watches.not_by(acts, before, after):
                if name in before:
                    after[name] = before[name]
                else:
                    del after[name]
                if acts.opaque:
                    seen[doubted] = shown
        seen[key] = self._keep(after, shown)
        if seen[key] != shown:
            seen[f"{key} shown"] = shown
        return seen

    def look_at_watches(self) -> str:
        first_sight = False
        for item, key in self._keys.items():
            last = self.unhandled.get(key)
            try:
                snapshot = self._snapshot(item, old := self._load(last))
            except OSError as error:
                raise RunnerError(f"The watch cannot read {error.filename}: {error.strerror}.") from None
            now = self._keep(snapshot, last if snapshot == old else None)
            if last is None:
                self.unhandled[key], first_sight = now, True
            elif now != last:
                self._new[key] = now
                shown = self.unhandled.get(f"{key} shown")
                self._evidence.append(watches.describe(self._load(shown) if shown else old, snapshot))
        if self._new.keys() & self._keys.values():
            return ""
        return "the watch had its first sight" if first_sight else "nothing that it watches has changed"

    def _look_at_probe(self) -> str:
        done = self._shell("probe", self._job.probe)
        output, last = done.stdout.strip(), self.unhandled.get("probe")
        quiet = not done.code and (not output or _SLEEP_ON.fullmatch(output.rpartition("\n")[2].strip()))
        text = f"{output}\n{done.stderr.strip()}\n(exit status {done.code})".strip() if done.code else output
        snapshot = {"probe": Content("quiet", "") if quiet else Content(f"{done.code} {done.digest}", text)}
        now = self._keep(snapshot, last)
        if quiet:
            self.unhandled["probe"] = now
            return "the probe has nothing to report"
        if now == last:
            return "the probe's output has not changed"
        self._new["probe"] = now
        before = self._load(last).get("probe")
        changes = diff(before.text, self._redact(text)) if before and before.text else ""
        self._evidence.append(
            f"The probe's output changed:\n{changes}" if changes else f"The probe printed:\n{text}"
        )
        return ""

    def _shell(self, gate: str, line: str) -> Finished:
        done = self._supervisor.shell(line, cwd=self._cwd, env=self._env, timeout=self._timeout)
        named = f"The {gate} `{one_line(self._redact(line))}`"
        if done.timed_out or done.stopped:
            raise RunnerError(f"{named} did not end within {format_duration(self._timeout)}.")
        syntax = done.code == 2 and "syntax error" in done.stderr.lower()
        if done.code in (126, 127) or done.code < 0 or syntax or _NOT_FOUND.search(done.stderr[:10_000]):
            cause = one_line(self._redact(done.stderr)) or f"exit status {done.code}"
            raise RunnerError(f"{named} cannot run: {cause}")
        return done

    def _snapshot(self, item: str, old: Snapshot) -> Snapshot:
        if watches.is_url(item):
            return watches.of_url(item, old, self._timeout)
        return watches.of_files(self._workspace, self._cwd, item, old)

    def _load(self, name: str | None) -> Snapshot:
        try:
            return msgspec.json.decode((self._folder / str(name)).read_bytes(), type=Snapshot)
        except (OSError, msgspec.DecodeError):
            return {}

    def _keep(self, snapshot: Snapshot, stored: str | None) -> str:
        """Store a snapshot under its digest, unless that is `stored` already."""
        if (name := watches.summary(snapshot)) != stored:
            for content in snapshot.values():
                content.text = content.text and self._redact(content.text)
            self._folder.mkdir(parents=True, exist_ok=True)
            self._needed.add(name)
            for old in self._folder.iterdir():
                if old.name not in self._needed:
                    old.unlink()
            durable.replace(self._folder / name, msgspec.json.encode(snapshot), sync=False)
        return name
