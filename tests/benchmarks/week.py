"""A week of heartbeats through the real engine, with ten planted events.

The model is scripted: it notices exactly the events that it can see and has not reported. So this
measures the mechanism, not a model's judgment.
"""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median

from tests.benchmarks.common import scratch, table
from tests.support.scripted_agent import verdicts
from tests.support.workspace import Project, instant

HEAD = "---\ninterval: 30m\nactive_hours: 08:00-22:00\n---\n"
RULES = "\n## Rules\n- Be brief.\n- Never push to main.\n"
CHECKS = {
    "bugs": ("Tell me about new critical bugs", "probe: `cat bugs/* 2>/dev/null || true`"),
    "builds": ("Tell me when a build fails", "probe: `cat builds/* 2>/dev/null || true`"),
    "inbox": ("Sort anything new in the inbox", "watch: inbox"),
    "reviews": ("Tell me about review requests", "watch: reviews"),
    "errors": ("Look into new errors in the log", "probe: `grep -h . errors/* 2>/dev/null || true`"),
    "disk": ("remind: The disk is nearly full", "probe: `cat disk/* 2>/dev/null || true`"),
}
EVENTS = [
    *(
        ("03-01 09:12", "bugs"),
        ("03-01 15:47", "inbox"),
        ("03-02 11:03", "builds"),
        ("03-02 11:21", "errors"),
    ),
    *(("03-03 08:40", "reviews"), ("03-04 13:31", "bugs"), ("03-04 23:10", "disk"), ("03-05 17:55", "inbox")),
    *(("03-06 10:05", "builds"), ("03-07 19:26", "errors")),
]
START, END = instant("2027-03-01 00:00"), instant("2027-03-08 00:00")
_EVENT = re.compile(r"EVENT-\d+")


@dataclass
class Week:
    cheap: int
    full: int
    prompt_bytes: int
    paid_quiet_beats: int
    missed: int
    twice: int
    delays: list


def gated_file():
    return HEAD + "".join(f"- {text}\n  - {gate}\n" for text, gate in CHECKS.values()) + RULES


def prose_file():
    return (
        HEAD
        + "".join(f"- {text.replace('remind: The', 'Warn me if the')}\n" for text, _ in CHECKS.values())
        + RULES
    )


def replay(folder, text, triage=True):
    """With gates the model knows only its prompt. With prose it looks into the folders itself."""
    project, reported = Project(folder), set()
    planted = {f"EVENT-{n}": (instant(f"2027-{when}"), place) for n, (when, place) in enumerate(EVENTS)}

    def news(prompt):
        if "probe:" in text:
            return set(_EVENT.findall(prompt.partition("# Checks to")[2])) - reported
        return {name for name, (at, _) in planted.items() if at <= project.now} - reported

    def answer(prompt):
        reported.update(found := news(prompt))
        return " ".join(sorted(found)) or "HEARTBEAT_OK"

    def judge(prompt):
        ids = re.findall(r"^## (\S+)$", prompt.partition("# Checks to judge")[2], re.MULTILINE)
        return verdicts(**dict.fromkeys(ids, True)) if news(prompt) else "HEARTBEAT_OK"

    agent = project.agent(answer)
    asked = project.triage(judge).prompts if triage else []
    project.write("HEARTBEAT.md", text)
    paid_quiet_beats, waiting = 0, False
    for now in range(int(START), int(END), 60):
        for name, (at, place) in planted.items():
            if at == now:
                project.write(f"../{place}/{name}", f"{name}\n")
                waiting = True
        calls, report = len(asked) + len(agent.prompts), project.tick(now)
        if report and report.results:
            paid_quiet_beats += not waiting and calls < len(asked) + len(agent.prompts)
            waiting = False
    project.close()
    told = [(name, m.created) for m in project.messages() for name in set(_EVENT.findall(m.text))]
    times = Counter(name for name, _ in told)
    return Week(
        cheap=len(asked),
        full=len(agent.prompts),
        prompt_bytes=sum(len(prompt.encode()) for prompt in (*asked, *agent.prompts)),
        paid_quiet_beats=paid_quiet_beats,
        missed=len(planted.keys() - times.keys()),
        twice=sum(count > 1 for count in times.values()),
        delays=sorted((at - planted[name][0]) / 60 for name, at in told),
    )


def main():
    with scratch() as folder:
        weeks = {
            "With gates": replay(folder / "gates", gated_file()),
            "Plain prose, which is baseline 1: a cheap call on every beat": replay(
                folder / "prose", prose_file()
            ),
            "Baseline 2: a full run on every beat": replay(folder / "full", prose_file(), triage=False),
        }
    headers = (
        "HEARTBEAT.md",
        "Cheap calls",
        "Full runs",
        "Prompt bytes",
        "Quiet beats paid for",
        "Missed",
        "Twice",
    )
    table(
        (*headers, "Delay: median, most"),
        (
            (
                name,
                w.cheap,
                w.full,
                f"{w.prompt_bytes:,}",
                w.paid_quiet_beats,
                w.missed,
                w.twice,
                f"{median(w.delays):.0f}, {max(w.delays):.0f} min",
            )
            for name, w in weeks.items()
        ),
    )
    gates, baseline, _ = (week.cheap + week.full for week in weeks.values())
    print(f"\nWith gates: {baseline / gates:.1f}x fewer calls than baseline 1.")


if __name__ == "__main__":
    main()
