"""The other tools' own code writes a store and works out its next runs; ours must be the same.

Opt in with `.ci/install-peers DIR` and `RUNNER_TEST_PEERS=DIR`.
"""

import json
import os
import subprocess
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import pytest

from runner.core.schedule import slots

PEERS = os.environ.get("RUNNER_TEST_PEERS", "")
HOST = "America/Sao_Paulo"
"""A zone far from UTC and without summer time: on those nights the tools and Debian's cron differ."""
COUNT = 12

pytestmark = pytest.mark.skipif(
    not PEERS, reason="set RUNNER_TEST_PEERS to a folder made by .ci/install-peers"
)

PRELUDE = """
import json, sys
from datetime import datetime, timezone
from pathlib import Path

def stay_offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise OSError("this test allows no network")

sys.addaudithook(stay_offline)
specs, count = json.loads(sys.argv[1]), int(sys.argv[2])
runs = {}
"""

HERMES = """
from cron import jobs

for spec in specs:
    job = jobs.create_job(prompt="Say hello.", schedule=spec, name=spec)
    times = [job["next_run_at"]]
    while len(times) < count and (following := jobs.compute_next_run(job["schedule"], times[-1])):
        times.append(following)
    runs[job["id"]] = [datetime.fromisoformat(time).timestamp() for time in times]

limited = jobs.create_job(prompt="Count.", schedule="every 1h", name="limited", repeat=5)
jobs.mark_job_run(limited["id"], success=False, error="no luck")
jobs.pause_job(jobs.create_job(prompt="Rest.", schedule="0 1 * * *", name="resting")["id"])
"""

NANOBOT = """
import asyncio
from nanobot.cron.service import CronService, _compute_next_run
from nanobot.cron.types import CronSchedule

def add(service, spec):
    schedule = CronSchedule(**spec)
    chat = {"session_key": "telegram:1", "origin_channel": "telegram", "origin_chat_id": "1"}
    job = service.add_job("job", schedule, "Say hello.", **chat)
    times = [job.state.next_run_at_ms]
    while len(times) < count and (following := _compute_next_run(schedule, times[-1])):
        times.append(following)
    runs[job.id] = [time / 1000 for time in times]
    return job

async def main():
    path = Path.home() / ".nanobot/workspace/cron/jobs.json"
    path.parent.mkdir(parents=True)
    service = CronService(path)
    await service.start()
    doomed = add(service, specs[0])
    for spec in specs[:-2]:
        add(service, spec)
    service.stop()
    # A service that is not running logs its edits beside the store.
    stopped = CronService(path)
    for spec in specs[-2:]:
        add(stopped, spec)
    stopped.remove_job(doomed.id)
    del runs[doomed.id]
    assert path.with_name("action.jsonl").read_text()

asyncio.run(main())
"""

OCTO = """
from octo import heartbeat

path = Path.home() / ".octo/cron.json"
path.parent.mkdir(exist_ok=True)
store = heartbeat.CronStore(path)
heartbeat.set_cron_store(store)
for kind, spec in specs:
    heartbeat.make_schedule_task_tool().invoke({"task": "Say hello.", "schedule_type": kind, "spec": spec})
for job in store.load():
    times = [datetime.fromisoformat(job.next_run)]
    while len(times) < count and job.type != "at":
        if job.type == "cron":
            times.append(heartbeat._next_cron_run(job.spec, times[-1]))
        else:
            times.append(times[-1] + heartbeat._parse_interval_td(job.spec))
    runs[job.id] = [time.timestamp() for time in times]
"""

CRONITER_SPECS = [
    "30 7 * * 1-5",
    "0 9 * * 0",
    "0 9 * * 7",
    "*/20 9-11 * * *",
    "5/25 * * * *",
    "0 6 13 * 5",
    "0 6 */2 * 1",
    "0 6 1 * */3",
    "0 9-9 * * *",
    "0 22-2 * * *",
    "15 4 29 2 *",
    "45 8 * * * 0",
]


def compare(mover, tool, script, specs, **variables):
    home = mover.root / "peer-home"
    home.mkdir(exist_ok=True)
    now = datetime.now(UTC)
    program = f"{PRELUDE}{script}\nprint(json.dumps(runs))"
    done = subprocess.run(
        [Path(PEERS, tool, "bin/python").absolute(), "-c", program, json.dumps(specs), str(COUNT)],
        env={"HOME": str(home), "PATH": os.defpath, "TZ": HOST, **variables},
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout.splitlines()[-1])
    assert len(theirs) == len(specs)

    report = mover.run(home / f".{tool}", host=HOST, now=now.isoformat())
    jobs, items = mover.jobs(), {item.source_id: item for item in report.items}
    assert not report.failed
    for key, expected in theirs.items():
        job = jobs[items[key].id]
        assert not job.paused, items[key]
        # The tool may have started on the other side of a slot, so compare from its first one.
        start = max(now.timestamp(), expected[0] - 300)
        ours = list(islice(slots(job.timing, start, job.zone(UTC), start), COUNT))
        assert ours == pytest.approx(expected, abs=1, rel=0), items[key]
    return report


@pytest.mark.parametrize("zone", ["", "Asia/Kathmandu"])
def test_hermes_agrees(mover, zone):
    mover.write("peer-home/.hermes/config.yaml", f"timezone: '{zone}'\n")
    specs = [*CRONITER_SPECS, "every 90m", "every 2d", "45m", "2099-04-15T09:00:00"]
    report = compare(mover, "hermes", HERMES, specs)
    assert mover.jobs()["limited"].max_runs == 4
    assert [item.id for item in report.items if item.status != "added"] == ["resting"]


def test_nanobot_agrees(mover):
    expressions = [*CRONITER_SPECS, "0 9 L * *", "0 9 * * fri-mon", "0 9 * * 2#3", "@weekly"]
    specs = [{"kind": "cron", "expr": expr, "tz": tz} for expr in expressions for tz in (None, "Asia/Tokyo")]
    specs += [{"kind": "every", "every_ms": 5_430_000}, {"kind": "at", "at_ms": 4_000_000_000_000}]
    report = compare(mover, "nanobot", NANOBOT, specs)
    assert len(report.items) == len(specs)


def test_octo_agrees(mover):
    expressions = [
        "30 7 * * 0-4",
        "0 9 * * 1-5",
        "0 9 * * MON-FRI",
        "0 9 * * 6",
        "0 9 * * 5-7",
        "0 9 * * */2",
    ]
    expressions += ["0 9-17/2 * * *", "5/25 * * * *", "0 6 1-7 * 0", "0 6 */2 * sat,sun", "0 0 1 */3 *"]
    specs = [("cron", expr) for expr in expressions]
    specs += [("every", spec) for spec in ("30m", "1h30m", "2d", "10months")]
    specs += [("at", spec) for spec in ("in 2h", "15:00", "2099-04-15T09:00")]
    compare(mover, "octo", OCTO, specs)
