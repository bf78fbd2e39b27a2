"""One bot for several workspaces, and the tick that has nothing to read."""

import itertools
import multiprocessing
import re
import socket
import subprocess
import sys
import threading

import pytest

from runner import peek, stamp
from runner.chat import inbound
from runner.delivery import projects
from runner.ops import requests, running
from tests.support import doomed_tick
from tests.support.chat_services import TOKEN
from tests.support.system import SOAK
from tests.support.workspace import RUNNER, Project

NAMES = ("shop", "blog", "api")


def join(tmp_path, phone, names):
    made = {name: Project(tmp_path / name) for name in names}
    for project in made.values():
        project.write("config.toml", phone.settings())
        inbound.poll(project.session)
    return made


@pytest.fixture
def three(tmp_path, phone):
    made = join(tmp_path, phone, NAMES)
    for project in made.values():
        project.add_job("1d", id="deploy", command="echo x >> ran", approval="required")
    return made


def ask_all(three, phone):
    asked = {}
    for name, project in three.items():
        running.run(project.session, "deploy")
        assert name in phone.texts()[-1].partition(": deploy waits")[0]
        asked[name] = phone.last()
    return asked


def poll_all(three):
    """Twice, since only the workspace that polled last polls again within the minute."""
    for project in [*three.values()] * 2:
        inbound.poll(project.session)


def to_dos(project):
    return re.findall(r"- \[ \] (\w+)", project.read("tasks.md"))


def ran(three):
    return {name: len(project.lines("ran")) for name, project in three.items()}


@pytest.mark.parametrize("phone", ["telegram", "slack"], indirect=True)
def test_three_workspaces_that_tick_at_once_each_get_their_own_reply(three, phone):
    asked = ask_all(three, phone)
    for name, word in (("blog", "yes"), ("api", "no"), ("shop", "yes")):
        phone.marked = asked[name]
        phone.reply(word)
    for polled in projects.bots_folder().glob(f"*/{peek.POLLED}"):
        # A minute has passed.
        polled.unlink()
    ticks = [project.spawn("tick", "--scheduled") for project in three.values()]
    assert [(tick.communicate()[0], tick.returncode) for tick in ticks] == [("", 0)] * 3
    assert ran(three) == {"shop": 1, "blog": 1, "api": 0}
    said = sorted(text.replace("*", "").split()[:2] for text in phone.texts()[3:])
    assert said == [["api", "Denied"], ["blog", "Approved"], ["shop", "Approved"]]


def poll_until_killed(project, step):
    steps = itertools.count()
    doomed_tick.at_each_durable_step(lambda: next(steps) == step and doomed_tick.die())
    # What a kill does to a run is the engine's matter.
    requests.go_on = lambda session: None
    inbound.poll(project.session)


def test_a_kill_at_each_durable_step_loses_no_reply_and_doubles_none(three, phone):
    for number, step in enumerate(itertools.count(0, 1 if SOAK else 5), start=1):
        for message in ask_all(three, phone).values():
            phone.marked = message
            phone.press("Approve")
        for polled in projects.bots_folder().glob(f"*/{peek.POLLED}"):
            polled.unlink()
        doomed = multiprocessing.get_context("fork").Process(
            target=poll_until_killed, args=(three["shop"], step)
        )
        doomed.start()
        doomed.join()
        poll_all(three)
        for project in three.values():
            running.tick(project.session)
        assert ran(three) == dict.fromkeys(NAMES, number), step
        if not doomed.exitcode:
            break
    assert number > 5


def test_other_text_goes_to_the_project_that_wrote_last_or_to_the_one_named(three, phone):
    running.run(three["blog"].session, "deploy")
    [request] = requests.open_requests(three["blog"].session)
    for text in (
        "/todo add One",
        "API: /todo add Two",
        "/todo add Three",
        f"/approve {request.id}",
        "/projects",
    ):
        phone.write(text)
        poll_all(three)
    todos = {name: to_dos(project) for name, project in three.items()}
    assert todos == {"shop": [], "blog": ["One"], "api": ["Two", "Three"]}
    assert ran(three)["blog"] == 1
    assert phone.texts()[-1].startswith("blog\n• api\n• blog\n• shop\n")


def test_a_sender_of_one_project_cannot_answer_for_another(three, phone):
    three["api"].write("config.toml", phone.settings().replace("[4242]", "[4242, 77]"))
    poll_all(three)
    running.run(three["shop"].session, "deploy")
    phone.press("Approve", sender=77)
    phone.reply("yes", sender=77)
    poll_all(three)
    assert (len(phone.texts()), ran(three)["shop"]) == (1, 0)


def test_a_workspace_that_turns_chat_off_leaves_the_bot(three, phone, home):
    for project in three.values():
        project.write("config.toml", "")
        project.cli("tick")
    assert TOKEN not in "".join(path.read_text() for path in home.rglob("*") if path.is_file())
    assert list(projects.names(three["api"].session.workspace).values()) == ["api"]


def test_twenty_workspaces_make_one_poll_between_them(tmp_path, phone, services):
    twenty = join(tmp_path, phone, map(str, range(20))).values()
    [polled] = projects.bots_folder().glob(f"*/{peek.POLLED}")
    polled.unlink()
    services.requests.clear()
    assert [peek.nothing_new(str(project.state)) for project in twenty] == [True] * 20
    assert services.requests == {"updates": 1}


@pytest.mark.parametrize("phone", ["telegram", "discord", "slack", "ntfy"], indirect=True)
def test_with_nothing_to_read_a_tick_loads_no_library_and_a_message_ends_that(workspace, phone, monkeypatch):
    def loads_libraries():
        argv = [sys.executable, "-X", "importtime", RUNNER, "tick"]
        done = subprocess.run(argv, cwd=workspace.project, capture_output=True, text=True, check=True)
        return "msgspec" in done.stderr

    workspace.cli("tick")
    assert not loads_libraries()
    phone.write("/todo")
    assert loads_libraries()
    assert phone.texts()[-1].endswith("Nothing to do.")
    # This one learns where the reply went.
    workspace.cli("tick")
    assert not loads_libraries()


def test_a_home_folder_that_does_not_last_loses_no_message(workspace, tmp_path, services, monkeypatch):
    settings = f'[channels]\nteam = "{services.urls["discord_bot"]}"\n[chat.senders]\nteam = [4242]'
    workspace.write("config.toml", settings)
    for number in range(3):
        monkeypatch.setenv("HOME", str(tmp_path / f"home{number}"))
        assert inbound.poll(workspace.session) == (1 if number else 0)
        services.discord.write("/status")


def test_the_chat_state_of_the_last_release_opens_whole(workspace, phone, services):
    pending = (
        '{"k":{"origin":"phone:4242","sender":"4242","text":"/todo add Old","started":false,"reply":null}}'
    )
    tables = f'{{"cursors":{{"telegram 7001002003":"101"}},"pending":{pending}}}'
    workspace.write("state/chat.jsonl", f'{{"version":1,"put":{tables}}}\n')
    phone.write("/todo add Stored before")
    phone.write("/todo add New")
    assert inbound.poll(workspace.session) == 2
    assert to_dos(workspace) == ["Old", "New"]


@pytest.mark.parametrize(
    ("answer", "is_quiet"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n[  ]", True),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n[\r\n3;x\r\n  ]\r\n0\r\n\r\n", True),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n[  ]\r\n", False),
        (b"HTTP/1.1 200 OK\r\n\r\n[1]", False),
        (b"HTTP/1.1 502 Bad Gateway\r\n\r\n[  ]", False),
        (b"", False),
    ],
)
def test_only_the_same_answer_means_that_nothing_is_new(tmp_path, answer, is_quiet):
    def serve():
        with server.accept()[0] as client:
            client.recv(1000)
            client.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve).start()
        request = ["http", "127.0.0.1", str(server.getsockname()[1]), "GET / HTTP/1.1\r\n\r\n"]
        peek.write(f"{tmp_path}/{peek.REQUESTS}", [*request, peek.digest(b"[  ]")])
        peek.write(f"{tmp_path}/{stamp.LISTENING}", peek.describe("root", [str(tmp_path)], {}))
        assert peek.nothing_new(str(tmp_path)) == is_quiet
