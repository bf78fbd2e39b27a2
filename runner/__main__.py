"""The command's entry point. An idle tick ends here, before any library is imported."""

import sys

from runner import stamp


def main() -> int:
    args, given = sys.argv[1:], None
    if len(args) > 2 and args[0] in ("-w", "--workspace"):
        given, args = args[1], args[2:]
    plain = args in (["tick"], ["tick", "--scheduled"])
    if plain and (root := stamp.find_workspace(given)) and not sys.stdout.isatty() and stamp.skip_tick(root):
        return 0
    import atexit
    import gc

    # Imports and parsing make many objects and no garbage. Collecting often, or at the exit, only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if plain:
        from runner.cli.ticking import plain_tick

        return plain_tick(given, scheduled=len(args) == 2)
    from runner.cli.app import main

    return main(args[0] if args else "")


if __name__ == "__main__":
    sys.exit(main())
