"""No input crashes or hangs a parser. RUNNER_TEST_SOAK=1 adds a coverage-guided run with atheris."""

import os
import random
import re
import subprocess
import sys

import pytest

from tests.soak.fuzz_targets import SAMPLES, TARGETS, WORDS, feed
from tests.support.workspace import REPOSITORY


def mutated(chance, samples):
    text = chance.choice(samples)
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randint(0, len(text)), chance.choice(samples)
        start = chance.randrange(len(other))
        piece = chance.choice(["", chance.choice(WORDS), other[start : start + chance.randint(1, 30)]])
        text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 5]) :]
    return text


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_samples_are_read_or_refused(name):
    target, chance = TARGETS[name], random.Random(1)
    for sample in SAMPLES[target]:
        target(sample)
    for _ in range(1500):
        text = mutated(chance, SAMPLES[target])
        try:
            feed(target, text)
        except Exception as error:
            pytest.fail(f"{error!r} on {text!r}")


@pytest.mark.skipif(not os.environ.get("RUNNER_TEST_SOAK"), reason="`make soak` runs it")
@pytest.mark.parametrize("name", TARGETS)
def test_atheris_finds_no_crash_or_hang(name, tmp_path):
    options = ["-max_total_time=30", "-timeout=10", "-max_len=2000", "-seed=1"]
    argv = [sys.executable, "-m", "tests.soak.fuzz_targets", name, str(tmp_path), *options]
    done = subprocess.run(argv, cwd=REPOSITORY, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    print(f"{name}: {int(re.search(r'Done ([0-9]+) runs', done.stderr)[1]):,} inputs")
