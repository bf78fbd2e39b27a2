"""The idle tick of a workspace that has chat on.

A full tick leaves, for each bot, the requests that last found nothing, with a digest of each answer.
This module repeats them. The same answers mean that nothing is new; anything else, an error too, is
left to a full tick. Like `stamp`, it has to start quickly: requests alone would take ten times as
long as the interpreter, and even http.client four times.
"""

import fcntl
import os
import time

from runner import stamp

REQUESTS, POLLED = "requests", "polled"
"""The first file is in a workspace's state, the other two in a bot's folder."""
_SHARED_FOR = 50
"""For this many seconds, one workspace's poll serves the others."""
_TIMEOUT = 10


class Turn:
    """Only one process reads a bot at a time. Entering tells whether the turn came within `patience`."""

    def __init__(self, bot: str, patience: float = _TIMEOUT) -> None:
        self._path, self._patience = f"{bot}/lock", patience

    def __enter__(self) -> bool:
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + self._patience
        while True:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.03)
            else:
                return True

    def __exit__(self, *_: object) -> None:
        os.close(self._file)


def write(path: str, fields: list[str]) -> None:
    """For this user only, since a request holds the bot's token. Writers of one file hold a lock."""
    draft = f"{path}.tmp"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(os.fsencode("\0".join([*fields, "end"])))
    os.replace(draft, path)


def _read(path: str) -> list[str]:
    with open(path, "rb") as file:
        *fields, end = os.fsdecode(file.read()).split("\0")
    if end != "end":
        raise ValueError(path)
    return fields


def describe(root: str, bots: list[str], inputs: dict[str, str]) -> list[str]:
    """The fields of LISTENING. `inputs` are the files, with fingerprints, whose change needs a full tick."""
    return [root, str(len(bots)), *bots, *(part for pair in inputs.items() for part in pair)]


def nothing_new(state: str) -> bool:
    try:
        root, count, *rest = _read(f"{state}/{stamp.LISTENING}")
        bots, pairs = rest[: int(count)], rest[int(count) :]
        # The files come last: another workspace's poll may leave a message here meanwhile.
        quiet = all(_is_quiet(bot, root) for bot in bots)
        return quiet and list(map(stamp.fingerprint, pairs[::2])) == pairs[1::2]
    except (OSError, ValueError):
        return False


def polled_by_another(bot: str, root: str) -> bool:
    try:
        who, when = _read(f"{bot}/{POLLED}")
        return who != root and 0 <= time.time() - float(when) < _SHARED_FOR
    except (OSError, ValueError):
        return False


def note_poll(bot: str, root: str) -> None:
    write(f"{bot}/{POLLED}", [root, repr(time.time())])


def digest(body: bytes) -> str:
    from hashlib import blake2b

    return blake2b(body, digest_size=16).hexdigest()


def _is_quiet(bot: str, root: str) -> bool:
    if polled_by_another(bot, root):
        return True
    with Turn(bot) as mine:
        if not mine or polled_by_another(bot, root):
            return True
        fields = _read(f"{bot}/{REQUESTS}")
        # Should this end early, the other workspaces go to a full tick without asking again.
        os.unlink(f"{bot}/{REQUESTS}")
        for at in range(0, len(fields), 5):
            scheme, host, port, request, expected = fields[at : at + 5]
            if digest(_fetch(scheme, host, int(port), request)) != expected:
                return False
        write(f"{bot}/{REQUESTS}", fields)
        note_poll(bot, root)
        return True


def _fetch(scheme: str, host: str, port: int, request: str) -> bytes:
    """The body of the answer to an HTTP/1.1 request that asks to close the connection."""
    import socket
    import ssl

    # A host in bytes spares the import of the IDNA codec.
    connection = socket.create_connection((host.encode(), port), _TIMEOUT)  # type: ignore[arg-type]
    if scheme == "https":
        context, paths = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.get_default_verify_paths()
        # From a folder only the one certificate is read. The whole bundle takes longer than all the rest.
        if paths.capath and os.listdir(paths.capath):
            context.load_verify_locations(capath=paths.capath)
        else:
            context.load_default_certs()
        connection = context.wrap_socket(connection, server_hostname=host)
    with connection, connection.makefile("rb") as answer:
        connection.sendall(request.encode())
        head, _, body = answer.read().partition(b"\r\n\r\n")
    if head.split()[1:2] != [b"200"]:
        raise ValueError(head[:20])
    return _joined(body) if b"transfer-encoding: chunked" in head.lower() else body


def _joined(chunked: bytes) -> bytes:
    """Each chunk is its size in hex, a line end, its bytes and a line end. The last is empty."""
    body = b""
    while True:
        line, _, rest = chunked.partition(b"\r\n")
        if not (size := int(line.partition(b";")[0], 16)):
            return body
        body, chunked = body + rest[:size], rest[size + 2 :]
