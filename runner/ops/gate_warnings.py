"""Gates that are valid, but will not do what they seem to."""

import re
from collections.abc import Iterator

from runner.core.errors import Problem, RunnerError
from runner.core.gate_items import is_path, is_remote, kind_of, name_in
from runner.core.gate_state import is_monitor
from runner.core.job import Job
from runner.engine.context import Context
from runner.files import globs
from runner.gates.remote.source import address_of
from runner.system.secrets import MissingSecret, user_folder

_QUOTING = re.compile(r"""\\.|("(?:\\.|[^"\\])*")|'[^']*'""")
_VARIABLE = re.compile(r"(?<!\\)\$(?:([A-Z][A-Z0-9_]+)\b|\{([A-Z][A-Z0-9_]+)\})")
_READS_A_FILE = re.compile(r"(?:^|[;&|(]\s*)(?:\.|source|eval)\s")
_SET_BY_THE_SHELL = {"IFS", "OLDPWD", "OPTARG", "OPTIND", "PPID", "PWD", "RANDOM", "LINENO", "SECONDS", "UID"}


def of_config(context: Context) -> Iterator[Problem]:
    config, file = context.config, context.config_file
    for name in config.sources:
        try:
            address_of(name, config.sources, context.secrets)
        except RunnerError as error:
            yield _warning(file.problem("sources", str(error)))
    try:
        context.secrets.expand(config.ping_url)
    except MissingSecret as error:
        yield _warning(file.problem("ping_url", f"ping_url: {error}"))


def of_job(context: Context, job: Job) -> Iterator[str]:
    yield from unset_variables(context, job)
    for item in job.watch:
        yield from _of_item(context, job, item)
    if job.select and not any(map(is_remote, job.watch)):
        yield "select does nothing without a URL or a source in watch."
    if job.lead and not any(is_remote(item) or kind_of(item) == "calendar file" for item in job.watch):
        yield "lead does nothing without a calendar in watch: a URL, a source or one .ics file."
    if job.for_ and not is_monitor(job):
        yield "`for` does nothing here. It needs a recurring remind with a probe, and no watch."


def unset_variables(context: Context, job: Job) -> Iterator[str]:
    for key, line in (("if", job.if_), ("probe", job.probe), ("command", job.command)):
        for name in variables_in(line) if "$" in line else ():
            if not context.secrets.env.get(name):
                yield f"its {key} uses ${name}, which is not set. Add it to {user_folder() / 'env'}."


def variables_in(line: str) -> list[str]:
    """The upper-case variables that a shell line needs from its environment."""
    expanded = _QUOTING.sub(lambda match: match[1] or "", line)
    if _READS_A_FILE.search(expanded):
        return []
    names = dict.fromkeys(bare or braced for bare, braced in _VARIABLE.findall(expanded))
    return [
        name
        for name in names
        if not (name.startswith("RUNNER_") or name in _SET_BY_THE_SHELL)
        and not re.search(rf"\b{name}=|\b(?:for|read)\b[\w -]* {name}\b", expanded)
    ]


def _of_item(context: Context, job: Job, item: str) -> Iterator[str]:
    workspace, known = context.workspace, context.config.sources
    try:
        if kind_of(item) == "source" and name_in(item) not in known:
            address_of(name_in(item), known, context.secrets)
        if is_path(item) and not globs.expand(workspace, workspace.folder(job.cwd), item):
            yield f'watch "{item}" matches no file yet.'
    except (RunnerError, OSError) as error:
        yield f"watch: {error}"


def _warning(problem: Problem) -> Problem:
    return Problem(problem.file, problem.line, problem.message, warning=True)
