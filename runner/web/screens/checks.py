"""The heartbeat's checks."""

from collections import defaultdict
from itertools import groupby

from msgspec import Struct
from starlette.responses import Response

from runner.core.job import HEARTBEAT
from runner.engine.tick import Tick
from runner.ops import heartbeat, planning, plans, requests, running
from runner.ops.plans import PieceInfo, PlanInfo
from runner.web import notes
from runner.web.notes import Note
from runner.web.paging import Page
from runner.web.screens import job
from runner.web.site import Site, Values


class Passage(Struct):
    """Lines of the file that follow each other and were taken for the same."""

    numbers: list[int]
    pieces: list[PieceInfo]


def show(site: Site, values: Values) -> Response:
    going = job.following(site)
    view, context = site.session.look(), site.session.context()
    beat, plan = heartbeat.describe(site.session, view), plans.describe(context, view)
    checks = {check.id for check in beat.checks}
    return site.page(
        "checks",
        beat=beat,
        page=Page(beat.checks, values, 100),
        plan=plan,
        passages=_passages(plan),
        request=next((each for each in requests.listed(view) if each.id == plan.request), None),
        following=going,
        running=[run for run in going.runs if run.jobs[0] in checks],
    )


def run(site: Site, form: Values) -> Response:
    going = Note("The heartbeat is running.", "warn")

    def work(tick: Tick) -> list[Note]:
        if said := notes.about(running.beat(site.session, using=tick)):
            return said
        is_going = any(check.state == "running" for check in heartbeat.status(site.session).checks)
        return [going if is_going else Note("No check was due.", "warn")]

    if not site.background.start(HEARTBEAT, work):
        site.say(going)
    return site.go("checks")


def plan_again(site: Site, form: Values) -> Response:
    def work(_: object) -> list[Note]:
        planning.replan(site.session, form.get("hint", "").strip())
        return [Note("The plan is new.")]

    if not site.background.start("the plan", work):
        site.say(Note("The agent is planning.", "warn"))
    return site.go("checks")


def pause(site: Site, form: Values) -> Response:
    return _set_paused(site, True)


def resume(site: Site, form: Values) -> Response:
    return _set_paused(site, False)


def _set_paused(site: Site, wanted: bool) -> Response:
    """HEARTBEAT_ENABLED overrides the file, so the note says how it is, not what was asked."""
    paused = heartbeat.set_paused(site.session, wanted).paused
    return site.go("checks", "Paused." if paused else "The heartbeat is on.")


def _passages(plan: PlanInfo) -> list[Passage]:
    by_line: dict[int, list[PieceInfo]] = defaultdict(list)
    for piece in plan.pieces:
        for number in piece.lines:
            by_line[number].append(piece)
    written = (number for number, line in enumerate(plan.lines, 1) if line.strip())
    return [Passage(list(numbers), pieces) for pieces, numbers in groupby(written, by_line.__getitem__)]
