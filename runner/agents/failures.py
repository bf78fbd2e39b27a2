"""Sorting an agent's errors."""

import re
from datetime import datetime, timedelta

from runner.agents.contract import Answer, Status, Turn, UnfitTurn
from runner.core.errors import RunnerError
from runner.core.message import printable
from runner.system.processes import Finished

_STATUS = re.compile(r"""(?:status(?:[ _]?code)?|\bcode|HTTP|API Error)[\\"':= (]+([45]\d\d)\b""", re.I)
_LOGGED_OUT = re.compile(
    r"not logged in|/login|log ?in again|sign in again|unauthori[sz]ed|unauthenticated|failed to authenticate"
    r"|(invalid|incorrect|missing) (x-)?api[ _-]?key|api[ _]key (is )?(not valid|missing|expired)"
    r"|(set an|invalid) auth method|client is no longer supported|IneligibleTier"
    r"|missing environment variable|token (has )?(expired|been revoked)|could not be refreshed",
    re.I,
)
_LATER = re.compile(
    r"rate.?limit|too many requests|overloaded|high demand|at capacity|quota|resource.exhausted"
    r"|(usage|session|weekly|your) limit|(unable to|cannot|could not) connect|fetch failed"
    r"|connection (error|refused|reset|failed)|error sending turn|stream disconnected|request timed out"
    r"|ECONN(REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH",
    re.I,
)
_NO_CREDIT = re.compile(
    r"credit balance is too low|out of credits|spend cap|insufficient[ _](quota|credits?|balance|funds)"
    r"|reached your specified (workspace )?API usage limits",
    re.I,
)
_STATED_RESET = re.compile(r"try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M", re.I)
_ROUTINE = r"\s+at |\S+Z +INFO |timestamp=\S+ level=WARN "
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def sort(error: str, http_status: int | None = None, *, effects: bool = False) -> Status:
    """What an error means for the work. Once a tool may have had effects, asking again is not safe."""
    if effects:
        return "failed"
    if not http_status and (match := _STATUS.search(error)):
        http_status = int(match[1])
    # Another agent can do the work meanwhile, and credit can be bought.
    if _NO_CREDIT.search(error):
        return "later"
    if http_status and (http_status in (402, 408, 429) or http_status >= 500):
        return "later"
    if http_status in (401, 403) or _LOGGED_OUT.search(error):
        return "logged_out"
    return "later" if not http_status and _LATER.search(error) else "failed"


def stated_reset(error: str, now: float) -> float | None:
    """When Codex says that its limit ends. It gives local time to the minute, and no date for today."""
    if not (match := _STATED_RESET.search(error)):
        return None
    day, year, hour, minute, half = match.groups()
    date = datetime.fromtimestamp(now)
    try:
        if day:
            date = datetime(int(year), _MONTHS.index(day[:3].lower()) + 1, int(day[4:]))
        hours = int(hour) % 12 + (12 if half.upper() == "P" else 0)
        stated = date.replace(hour=hours, minute=int(minute), second=0, microsecond=0)
    except ValueError:
        return None
    return (stated + timedelta(minutes=1)).timestamp()


def last_words(finished: Finished) -> str:
    """The end of what a failed program said, without its stack frames and routine logs."""
    lines = printable(finished.stderr.strip() or finished.stdout.strip()).splitlines()
    return "\n".join([line for line in lines if line.strip() and not re.match(_ROUTINE, line)][-8:])[-1000:]


def exit_note(program: str, code: int) -> str:
    return f"{program} was ended by signal {-code}." if code < 0 else f"{program} exited with status {code}."


def cannot_start(program: str, error: OSError | ValueError, turn: Turn) -> Answer:
    if not turn.cwd.is_dir():
        return Answer(status="failed", error=f"The folder {turn.cwd} does not exist.")
    if isinstance(error, FileNotFoundError):
        cause = "it was not found. Install it, then run `runner install` again to record your PATH"
    else:
        cause = getattr(error, "strerror", None) or str(error)
    return Answer(status="logged_out", error=f"Cannot start {program}: {cause}.")


def not_set_up(error: RunnerError) -> Answer:
    return Answer(status="logged_out", error=str(error), only_this_turn=isinstance(error, UnfitTurn))


def cut_short(turn: Turn) -> tuple[Status, str]:
    if turn.supervisor.stopping:
        return "failed", "The run was stopped."
    return "timeout", f"The agent did not finish within {turn.timeout:.0f}s."


def lost(turn: Turn) -> Answer:
    return Answer(status="lost_conversation", error=f"The conversation {turn.conversation} was not found.")
