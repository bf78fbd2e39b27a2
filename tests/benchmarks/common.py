"""A scrubbed environment, generated workspaces, and tables."""

import os
import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ZONES = ("", "", "Europe/Berlin", "America/New_York", "Asia/Tokyo", "Australia/Sydney")


@contextmanager
def scratch():
    """A folder, with this process's HOME in it and none of the machine's variables."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(HOME=folder, XDG_RUNTIME_DIR=folder, PATH="/usr/bin:/bin", TZ="UTC", LANG="C.UTF-8")
        yield Path(folder)


def cron_expressions(count, seed):
    """Mostly distinct, and none that comes up within months."""
    chance = random.Random(seed)
    month = (time.gmtime().tm_mon + 5) % 12 + 1
    return [
        f"{chance.randrange(60)} {chance.randrange(24)} {chance.randint(1, 28)} {month} *"
        for _ in range(count)
    ]


def table(headers, rows):
    print("\n| " + " | ".join(headers) + " |\n|" + "---|" * len(headers), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
