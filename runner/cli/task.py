"""`runner task`."""

from typing import Annotated, Any

import typer

from runner.cli import common, output
from runner.cli.common import Cwd, Force, Json, State, Tag

app = common.group("Tasks and to-dos, in tasks.md.")
Id = Annotated[str, common.ids("task", "todo")]


@app.command("create", hidden=True)
@app.command()
@common.job_options("name", "schedule", "prompt", "remind")
def add(
    context: typer.Context,
    title: str,
    due: Annotated[str, typer.Option(help='Like "2027-04-15 09:00", "tomorrow 9am", "in 2h".')] = "",
    recurring: Annotated[str, typer.Option(help='Like "every month" or "0 9 * * MON".')] = "",
    action: Annotated[str, typer.Option("--action", "--prompt", help="Ask an agent this.")] = "",
    json: Json = False,
    **options: Any,
) -> None:
    """Add a to-do for yourself; with --action or --command, a task for the runner."""
    from runner.ops import tasks

    session, fields = common.session(context), {"due": due, "recurring": recurring, "action": action}
    common.confirm(session, "Added", tasks.add(session, title, fields | common.given_fields(options)), json)


@app.command("ls", hidden=True)
@app.command("list")
def list_(
    context: typer.Context, tag: Tag = "", state: State = "", cwd: Cwd = "", json: Json = False
) -> None:
    """List the open tasks and to-dos."""
    from runner.ops import jobs

    found = jobs.listing(session := common.session(context), ("task", "todo"), tag=tag, state=state, cwd=cwd)
    if json:
        output.as_json(found.jobs)
    elif found.jobs:
        rows = (
            (
                job.id,
                job.name,
                "you" if job.source == "todo" else "runner",
                job.state,
                session.friendly(job.next) or job.due,
            )
            for job in found.jobs
        )
        output.table(("ID", "TITLE", "FOR", "STATE", "DUE"), rows)
    elif not found.problems:
        output.say("Nothing is open.")
    common.finish(found.problems)


@app.command("complete", hidden=True)
@app.command()
def done(context: typer.Context, name: Id, json: Json = False) -> None:
    """Mark it done. A recurring one moves on to its next date."""
    from runner.ops import tasks

    job = tasks.done(session := common.session(context), name)
    again = f" Next: {session.friendly(job.next)}." if job.next else ""
    output.as_json(job) if json else output.say(f"Done: {job.name}.{again}")


@app.command()
def snooze(
    context: typer.Context,
    name: Id,
    until: Annotated[str, typer.Argument(help='Like "2h", "tomorrow 9am", "friday".')] = "1d",
    json: Json = False,
) -> None:
    """Put it off."""
    from runner.ops import tasks

    job = tasks.snooze(session := common.session(context), name, until)
    output.as_json(job) if json else output.say(
        f"Snoozed: {job.name}. Next: {session.friendly(job.next) or 'no date'}."
    )


@app.command("delete", hidden=True)
@app.command("remove", hidden=True)
@app.command()
def cancel(context: typer.Context, name: Id, json: Json = False) -> None:
    """Mark it cancelled."""
    from runner.ops import tasks

    job = tasks.cancel(common.session(context), name)
    output.as_json(job) if json else output.say(f"Cancelled: {job.name}.")


@app.command("trigger", hidden=True)
@app.command()
def run(context: typer.Context, name: Id, force: Force = False, json: Json = False) -> None:
    """Run a task now, ahead of its date."""
    from runner.ops import running

    session = common.session(context)
    common.run_now(session, json, lambda tick: running.run(session, name, force=force, using=tick))
