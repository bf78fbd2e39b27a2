"""Any program that takes a prompt on stdin and replies on stdout."""

import os

from runner.agents import failures
from runner.agents.contract import Answer, Request
from runner.core.config import AgentConfig


def ask(agent: AgentConfig, request: Request) -> Answer:
    if not agent.command:
        return Answer(status="logged_out", error='An agent of kind "command" needs `command = ["PROGRAM"]`.')
    program = os.path.expanduser(agent.command[0])
    env = request.env | agent.env
    env |= {"RUNNER_MODEL": request.model or agent.model, "RUNNER_PERMISSIONS": request.permissions}
    try:
        finished = request.supervisor.run(
            [program, *agent.command[1:], *agent.args],
            cwd=request.cwd,
            env=env,
            timeout=request.timeout,
            stdin=request.prompt,
            sweep=True,
        )
    except (OSError, ValueError) as error:
        return failures.cannot_start(program, error, request)
    text = finished.stdout.strip()
    if finished.timed_out or finished.stopped:
        status, reason = failures.cut_short(request)
        return Answer(status=status, text=text, error=reason)
    if finished.code == 0:
        return Answer(status="ok", text=text)
    reason = f"{failures.exit_note(program, finished.code)} {failures.last_words(finished)}".strip()
    return Answer(status="later" if finished.code == os.EX_TEMPFAIL else "failed", text=text, error=reason)
