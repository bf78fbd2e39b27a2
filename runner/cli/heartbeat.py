"""`runner heartbeat`."""

from typing import Annotated

import typer

from runner.cli import common, output
from runner.cli.common import Force, Json
from runner.core.message import plural

app = common.group("The standing instructions in HEARTBEAT.md.")


@app.command()
def status(context: typer.Context, json: Json = False) -> None:
    """Show each check as it was understood, its next look and its cost this week."""
    from runner.ops import heartbeat

    beat = heartbeat.status(common.session(context))
    if json:
        output.as_json(beat)
    else:
        output.say(f"{beat.file}: {plural(len(beat.checks), 'check')}, {beat.rhythm}")
        for check in beat.checks:
            week, asks = check.week, check.action == "prompt"
            output.say(f"\n{check.id}  (line {check.line})", "bold")
            output.wrapped(check.name, "  text       ")
            output.wrapped(check.cadence + f", {check.action} with no agent" * (not asks), "  cadence    ")
            for gate in check.gates or ["none, so each look costs a model call"] * asks:
                output.wrapped(gate, "  gate       ")
            output.wrapped(check.why, "  now        ")
            spent = (
                f"{week.calls:.3g} calls, {week.input_tokens + week.output_tokens:,} tokens, ${week.usd:.2f}"
            )
            output.wrapped(
                f"{plural(week.looks, 'look')}, {week.free} free, {week.sent} sent; {spent}", "  this week  "
            )
        if any(check.pays_for_silence for check in beat.checks):
            output.say("\nSome checks keep paying for silence. Try `runner heartbeat tune`.", "yellow")
        for problem in beat.problems:
            output.complain(problem)
    common.finish([problem for problem in beat.problems if not problem.warning], quiet=True)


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
    from runner.ops import running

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
    from runner.ops import heartbeat

    beat = heartbeat.set_paused(common.session(context), paused)
    override = " HEARTBEAT_ENABLED overrides the file." * (beat.paused != paused)
    output.as_json(beat) if json else output.say(
        f"The heartbeat is {'paused' if beat.paused else 'on'}.{override}"
    )


@app.command()
def tune(
    context: typer.Context,
    yes: Annotated[
        bool, typer.Option("--yes", help="Write the proposal unseen. Its probes will be run.")
    ] = False,
    json: Json = False,
) -> None:
    """Ask the agent, once, for cadences and free gates. They are written only on your yes."""
    from runner.ops import tuning

    proposal = tuning.propose(session := common.session(context))
    if json:
        output.as_json(proposal)
    elif not proposal.diff:
        output.say("The agent had nothing to propose.")
    else:
        for line in proposal.diff.split("\n"):
            output.say(line, "green" if line.startswith("+") else "")
        before, after = proposal.calls_before, proposal.calls_after
        output.say(
            f"\nModel calls in a quiet week: {before} now, {after} with this ({before - after} saved)."
        )
        yes = yes or (
            common.at_terminal() and typer.confirm("Each probe will run as you, on every look. Write it?")
        )
        output.say("Written." if yes else "Nothing was written.")
    if yes and proposal.diff:
        tuning.accept(session, proposal)
