"""The command's entry point. An idle tick ends here, before any library is imported."""

import os
import sys

from runner import stamp


def _has_chat_news(root: str) -> bool:
    state = stamp.state_folder(root)
    if stamp.fingerprint(f"{state}/{stamp.LISTENING}") == "-":
        return False
    # Chat is on, so the bots have to be asked as well.
    from runner import peek

    return not peek.nothing_new(state)


def main() -> int:
    args, given = sys.argv[1:], None
    if len(args) > 2 and args[0] in ("-w", "--workspace"):
        given, args = args[1], args[2:]
    plain = args in (["tick"], ["tick", "--scheduled"])
    is_scheduled = plain and len(args) == 2
    root = stamp.find_workspace(given) if plain and not sys.stdout.isatty() else None
    if root and (errors := stamp.skip_tick(root)) is not None and not _has_chat_news(root):
        # The scheduler's log has the errors already, and cron would mail them each minute.
        if errors and not is_scheduled:
            print(errors, file=sys.stderr)
        return 1 if errors else 0
    import atexit
    import gc

    # Imports and parsing make many objects and no garbage. Collecting often, or at the exit, only costs time.
    gc.set_threshold(200_000)
    statuses: list[int] = []
    atexit.register(_exit_at_once, statuses)
    atexit.register(gc.freeze)
    statuses.append(_tick(given, is_scheduled) if plain else _other_command(given, args))
    return statuses[0]


def _tick(given: str | None, is_scheduled: bool) -> int:
    from runner.cli.ticking import plain_tick

    return plain_tick(given, scheduled=is_scheduled)


def _other_command(given: str | None, args: list[str]) -> int:
    if args == ["cron", "list"]:
        from runner.cli.listing import plain_list

        return plain_list(given)
    if args == ["status"]:
        from runner.cli.status_text import plain_status

        return plain_status(given)
    from runner.cli.app import main

    return main(args[0] if args else "")


def _exit_at_once(statuses: list[int]) -> None:
    """Runs last, when all threads and other exit handlers have ended. It saves freeing each object."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError):
        return  # The ordinary exit reports that.
    if statuses:
        os._exit(statuses[0])


if __name__ == "__main__":
    sys.exit(main())
