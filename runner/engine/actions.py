"""The last stage of a run: its reminder, shell line or prompt."""

import time
from pathlib import Path

from msgspec.structs import replace

from runner.core.dates import format_duration
from runner.core.message import capped, fenced, printable
from runner.core.outcome import Done, Failed, Outcome, Postponed, Result, Waiting
from runner.engine import asks
from runner.engine.choosing import reminder_text
from runner.engine.stages import Candidate, Changes, Run, Step
from runner.system.processes import Finished

_VARIABLE_LIMIT = 24_000


def act(run: Run, candidates: list[Candidate]) -> Step:
    if run.job.action == "remind":
        return _remind(run, candidates[0])
    if run.job.isolation == "worktree":
        return _in_worktree(run, candidates)
    return _work(run, candidates, run.folder)


def _work(run: Run, candidates: list[Candidate], cwd: Path) -> Step:
    if run.job.action == "command":
        return _run_command(run, candidates[0], cwd)
    # The agents take longer to load than a shell job takes to run.
    from runner.engine.agent_action import ask_agent

    return ask_agent(run, candidates, cwd)


def _remind(run: Run, candidate: Candidate) -> Step:
    news, words = candidate.news, reminder_text(candidate.due, run.facts)
    if news and news.heading:
        words = news.heading
    details = news.message if news else ""
    if not details and candidate.evidence:
        details = fenced(capped(candidate.evidence, 1500))
    outcome = Done(f"{words}\n\n{details}" if details else words)
    sections = {"Evidence": candidate.evidence, "Output": words}
    return Step(Result(claim=run.claim, outcomes={run.job.id: outcome}, sections=sections))


def _run_command(run: Run, candidate: Candidate, cwd: Path) -> Step:
    job, began = run.job, time.time()
    env = run.context.secrets.env | (candidate.news.variables if candidate.news else {})
    env["RUNNER_WORKSPACE"], env["RUNNER_JOB_ID"] = str(run.context.workspace.root), job.id
    env["RUNNER_EVIDENCE"] = capped(candidate.evidence, _VARIABLE_LIMIT)
    done = run.supervisor.shell(
        job.command, cwd=cwd, env=env, timeout=job.seconds_allowed, on_output=run.on_output
    )
    out, err = printable(done.stdout).strip("\n").rstrip(), printable(done.stderr).strip()
    waiting = asks.waiting_outcomes(run.context, run.claim, [candidate], reply=out)
    outcomes = waiting or {job.id: _command_outcome(run, done, out, err)}
    sections = {"Evidence": candidate.evidence, "Command": job.command, "Output": out, "Standard error": err}
    return Step(Result(claim=run.claim, outcomes=outcomes, sections=sections), changes=Changes(began))


def _command_outcome(run: Run, done: Finished, out: str, err: str) -> Outcome:
    if done.timed_out:
        cause = f"Timed out after {format_duration(run.job.seconds_allowed)}."
    elif done.code < 0:
        cause = f"Ended by signal {-done.code}."
    elif done.code or done.stopped:
        cause = f"Exit status {done.code}."
    else:
        out = out or ("It ran, and printed nothing." if run.job.notify else "")
        return Done(out, audience="targets" if out else "nobody")
    tails = (capped(text, 900) for text in map(run.context.secrets.redact, (err, out)) if text)
    return Failed("\n".join([cause, *tails]))


def _in_worktree(run: Run, candidates: list[Candidate]) -> Step:
    # Few jobs have a worktree, and its modules take longer to load than a shell job takes to run.
    from runner.agents.worktree_run import working_in

    with working_in(
        run.context.workspace, run.job, run.claim.run, run.supervisor, run.context.secrets
    ) as stay:
        step = _work(run, candidates, stay.cwd)
        outcomes = step.found.outcomes
        stay.reply = next((outcome.text for outcome in outcomes.values() if isinstance(outcome, Done)), "")
        if any(isinstance(outcome, Waiting) for outcome in outcomes.values()):
            stay.ending = "waiting"
        elif all(isinstance(outcome, Postponed) for outcome in outcomes.values()):
            stay.ending = "later"
    noted = {name: _with_note(outcome, stay.note) for name, outcome in outcomes.items()}
    found = Result(claim=run.claim, outcomes=noted, sections={"Worktree": stay.note})
    return replace(step, found=step.found + found)


def _with_note(outcome: Outcome, note: str) -> Outcome:
    """The person hears of a branch even if the reply was silent."""
    if not note or isinstance(outcome, Postponed | Waiting):
        return outcome
    text = f"{outcome.text}\n\n{note}".strip()
    return (
        replace(outcome, text=text, audience="targets")
        if isinstance(outcome, Done)
        else replace(outcome, text=text)
    )
