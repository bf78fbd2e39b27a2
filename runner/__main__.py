"""The command's entry point. An idle tick ends here, before any library is imported."""

import sys

from runner import stamp


def main() -> int:
    args, given = sys.argv[1:], None
    if len(args) > 2 and args[0] in ("-w", "--workspace"):
        given, args = args[1], args[2:]
    if args in (["tick"], ["tick", "--scheduled"]):
        root = stamp.find_workspace(given)
        if root and not sys.stdout.isatty() and stamp.skip_tick(root):
            return 0
        from runner.cli.ticking import plain_tick

        return plain_tick(given, scheduled=len(args) == 2)
    from runner.cli.app import main

    return main()


if __name__ == "__main__":
    sys.exit(main())
