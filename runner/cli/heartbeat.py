"""`runner heartbeat`."""

from typing import TYPE_CHECKING, Annotated

import typer

from runner.cli import common, output
from runner.cli.common import Force, Json
from runner.core.message import plural
from runner.ops import heartbeat, plans, running

# Planning loads all that a model call needs, which would add a tenth to the other commands.
if TYPE_CHECKING:
    from runner.ops.tuning import Proposal

app = common.group("The standing instructions in HEARTBEAT.md.")


@app.command()
def status(context: typer.Context, json: Json = False) -> None:
    """Show each check as it was understood, what its plan adds, its next look and its cost this week."""
    beat = heartbeat.status(common.session(context))
    if json:
        output.as_json(beat)
    else:
        _show(beat)
    common.finish([problem for problem in beat.problems if not problem.warning], quiet=True)


def _show(beat: heartbeat.Heartbeat) -> None:
    output.say(f"{beat.file}: {plural(len(beat.checks), 'check')}, {beat.rhythm}")
    for check in beat.checks:
        _show_check(check)
    notes = [*map(_set_aside, beat.set_aside), *beat.plan_faults]
    if notes:
        output.say("\nThe plan", "bold")
    for note in notes:
        output.wrapped(note, "  ")
    if beat.request:
        output.say(
            f"\nThe plan waits for your yes. See `runner requests`, then `runner approve {beat.request}`.",
            "yellow",
        )
    elif any(check.pays_for_silence for check in beat.checks):
        output.say('\nSome checks keep paying for silence. Try `runner heartbeat plan "HINT"`.', "yellow")
    for problem in beat.problems:
        output.complain(problem)


def _show_check(check: heartbeat.Check) -> None:
    def row(label: str, text: str, key: str = "") -> None:
        output.wrapped(f"{text}  (from the plan)" if key in check.from_plan else text, f"  {label:<11}")

    week, asks_agent = check.week, check.action == "prompt"
    output.say(f"\n{check.id}  (line {check.line})", "bold")
    row("text", check.name)
    row(
        "cadence",
        check.cadence if asks_agent else f"{check.cadence}, {check.action} with no agent",
        "schedule",
    )
    shown = {"schedule"}
    for gate in check.gates:
        shown.add(key := gate.partition(":")[0])
        row("gate", gate, key)
    if asks_agent and not check.gates:
        row("gate", "none, so each look costs a model call")
    for key, value in check.from_plan.items():
        if key not in shown:
            row("field", f"{key}: {value}", key)
    for proposed in check.waiting:
        row("proposed", f"{proposed}  (waits for your yes)")
    row("now", check.why)
    spent = f"{week.calls:.3g} calls, {week.input_tokens + week.output_tokens:,} tokens, ${week.usd:.2f}"
    row("this week", f"{plural(week.looks, 'look')}, {week.free} free, {week.sent} sent; {spent}")


def _set_aside(piece: plans.PieceInfo) -> str:
    what = "context" if piece.role == "context" else f"cannot be done here. {piece.why}"
    return f"{'Line' if len(piece.lines) == 1 else 'Lines'} {piece.span}: {what}"


@app.command("test", hidden=True)
@app.command("trigger", hidden=True)
@app.command()
def run(
    context: typer.Context,
    everything: Annotated[
        bool, typer.Option("--all", help="Also checks whose own cadence is not due.")
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Run a beat now, whatever the hours and your activity."""
    session = common.session(context)
    common.run_now(
        session, json, lambda tick: running.beat(session, everything=everything, force=force, using=tick)
    )


@app.command("disable", hidden=True)
@app.command()
def pause(context: typer.Context, json: Json = False) -> None:
    """Stop the beats."""
    _set_paused(context, True, json)


@app.command("enable", hidden=True)
@app.command()
def resume(context: typer.Context, json: Json = False) -> None:
    """Start the beats again."""
    _set_paused(context, False, json)


def _set_paused(context: typer.Context, paused: bool, json: bool) -> None:
    beat = heartbeat.set_paused(common.session(context), paused)
    if json:
        output.as_json(beat)
        return
    override = "" if beat.paused == paused else " HEARTBEAT_ENABLED overrides the file."
    output.say(f"The heartbeat is {'paused' if beat.paused else 'on'}.{override}")


@app.command()
def plan(
    context: typer.Context,
    hint: Annotated[str, typer.Argument(help="What the agent should know, or do differently.")] = "",
    job: Annotated[str, typer.Option("--job", help="Plan this recurring prompt instead.")] = "",
    json: Json = False,
) -> None:
    """Ask the agent for a new plan, now. What it proposes to run waits for your yes."""
    from runner.ops import planning

    made = planning.replan(common.session(context), hint, job)
    if json:
        output.as_json(made)
        return
    output.say(made.text)
    if made.request:
        output.say(
            f"\nAnswer with `runner approve {made.request}` or `runner deny {made.request}`.", "yellow"
        )


@app.command()
def tune(
    context: typer.Context,
    yes: Annotated[
        bool, typer.Option("--yes", help="Write the proposal unseen. Its probes will be run.")
    ] = False,
    json: Json = False,
) -> None:
    """Write the plan's fields into HEARTBEAT.md, on your yes."""
    from runner.ops import tuning

    proposal = tuning.propose(session := common.session(context))
    if json:
        output.as_json(proposal)
    elif proposal.diff:
        _show_proposal(proposal)
        question = "Each probe will run as you, on every look. Write it?"
        yes = yes or (common.at_terminal() and typer.confirm(question))
    if yes and proposal.diff:
        tuning.accept(session, proposal)
    if json:
        return
    if proposal.diff:
        output.say("Written." if yes else "Nothing was written.")
    else:
        output.say("The plan has nothing that can be written into the file.")


def _show_proposal(proposal: "Proposal") -> None:
    for line in proposal.diff.split("\n"):
        output.say(line, "green" if line.startswith("+") else "")
    if proposal.left_in_plan:
        output.say(
            f"\nThese have no place in the file, and stay in the plan: {', '.join(proposal.left_in_plan)}."
        )
    before, after = proposal.calls_before, proposal.calls_after
    output.say(
        f"\nA quiet week's paid runs, by the file: {before} now, {after} with this ({before - after} saved)."
    )
