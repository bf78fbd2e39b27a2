"""Chat's part of a tick and of `serve`: fetch from each bot, then answer."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from runner import peek, stamp
from runner.chat import answering
from runner.chat.bots import SharedBot
from runner.chat.pending import PendingStore
from runner.core import dates
from runner.core.errors import RunnerError
from runner.core.job import digest
from runner.core.message import Message
from runner.delivery import channels, listening, projects
from runner.delivery.listening import Listener
from runner.delivery.sent import SentLog
from runner.delivery.targets import LOCAL
from runner.engine import owner
from runner.engine.context import Context
from runner.ops import Session, requests

_GLANCE = 1
_PAUSE = 5


def poll(session: Session) -> int:
    """Fetch and answer what has been written. Returns how many messages were answered."""
    context = session.context()
    if not _may_listen(session, context):
        return 0
    workspace, inputs = session.workspace, dict(context.inputs)
    marker = workspace.private(workspace.state) / stamp.LISTENING
    if not context.config.chat.is_on:
        projects.leave_bots(workspace)
        marker.unlink(missing_ok=True)
        return 0
    log = str(SentLog(workspace).path)
    inputs[log] = stamp.fingerprint(log)
    shared, is_sound = _open_bots(context)
    with ThreadPoolExecutor() as pool:
        list(pool.map(SharedBot.poll, shared))
    count = _answer(session)
    with PendingStore(workspace).writing() as store:
        inputs[str(store.path)] = stamp.fingerprint(str(store.path))
        folders = [str(one.folder) for one in shared if not one.bot.needs_serve]
        may_idle = is_sound and not store.data.pending
        peek.write(
            str(marker), peek.describe(projects.root_of(workspace), folders, inputs) if may_idle else []
        )
    return count


def _report_damage(session: Session) -> None:
    if PendingStore(session.workspace).take_damage():
        text = "A message that got no reply may need sending again."
        _announce(session.context(), "Chat state was damaged", text)


def _answer(session: Session) -> int:
    _report_damage(session)
    if not (count := answering.answer_all(session, quick=True)):
        return answering.answer_all(session, quick=False)
    # What was approved starts now, beside the agent's turns. Under `serve` the next tick is at once anyway.
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(requests.go_on, session)
        count += answering.answer_all(session, quick=False)
        waiting.result()
    return count


def listen(session: Session, stopping: Callable[[], bool], on_error: Callable[[Exception], None]) -> None:
    """Answer each message as it comes, in threads of its own, and follow changes to the settings."""
    news = {True: threading.Event(), False: threading.Event()}

    def keep_doing(work: Callable[[], object], until: Callable[[], bool]) -> None:
        def loop() -> None:
            while not until():
                try:
                    work()
                except (RunnerError, OSError) as error:
                    on_error(error)
                    time.sleep(_PAUSE)

        threading.Thread(target=loop, daemon=True).start()

    def wake() -> None:
        for event in news.values():
            event.set()

    def answer(quick: bool) -> None:
        # Another workspace's process may store a message here too, so the wait is short.
        news[quick].wait(_GLANCE)
        news[quick].clear()
        _report_damage(session)
        if PendingStore(session.workspace).first(quick) and _may_listen(session, session.context()):
            answering.answer_all(session, quick)

    def follow_settings() -> None:
        context = session.context()
        # These include what the person has trusted, which may bring other settings into force.
        inputs = dict(context.inputs)

        def ended() -> bool:
            return stopping() or any(stamp.fingerprint(path) != mark for path, mark in inputs.items())

        if _may_listen(session, context):
            for one in _open_bots(context)[0]:
                keep_doing(partial(one.follow, ended, wake), ended)
        while not ended():
            time.sleep(_GLANCE)

    keep_doing(follow_settings, stopping)
    for quick in news:
        keep_doing(partial(answer, quick), stopping)


def _may_listen(session: Session, context: Context) -> bool:
    """A tick that an agent started must not act as the person. A broken file would lose the senders."""
    return not (session.restricted or context.broken or owner.is_foreign(session.workspace))


def _open_bots(context: Context) -> tuple[list[SharedBot], bool]:
    """Also returns whether the settings are free of faults, each of which is reported."""
    found = listening.read(context.config, context.secrets)
    for problem in found.problems:
        _announce(context, "Chat cannot be read", problem)

    def report(listener: Listener, text: str) -> None:
        hidden = channels.hide(text, listener.bot.address.url, context.secrets)
        _announce(context, f"Chat cannot be read on {listener.channel}", hidden)

    shared = [SharedBot(context, one, partial(report, one)) for one in found.listeners.values()]
    if not found.problems:
        projects.leave_bots(context.workspace, [one.folder for one in shared])
    return shared, not found.problems


def _announce(context: Context, title: str, text: str) -> None:
    """Tell the inbox and the default targets, once a day."""
    now = context.clock()
    key = digest(title, text, str(dates.local(now, context.zone).date()))
    places = (LOCAL, *context.config.deliver) if context.config.deliver else ()
    context.outbox.put([Message(id=key, created=now, title=title, text=text, targets=places, failure=True)])
