"""Requests and their replies on the tool socket."""

import json
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TypedDict

# On a Mac. Linux has four bytes more.
MAX_ADDRESS = 103
PIECE = 1 << 16


# Not an OSError: agent frameworks retry those, and would repeat a write.
class MemmountError(Exception):
    """The daemon could not be reached, did not answer, or gave no brief."""


class Hit(TypedDict):
    """One file that `search` found."""

    path: str
    line: int
    text: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Reply:
    """The daemon's answer. If `is_error` is set, nothing was changed."""

    content: str
    is_error: bool
    sha256: str | None = None
    pins: list[str] | None = None
    hits: list[Hit] | None = None


_FIELDS = {field.name for field in fields(Reply)}


def dial(path: Path) -> socket.socket:
    if len(bytes(path)) <= MAX_ADDRESS:
        return _connect(str(path))
    if sys.platform == "linux":
        folder = os.open(path.parent, os.O_PATH)
        try:
            return _connect(f"/proc/self/fd/{folder}/{path.name}")
        finally:
            os.close(folder)
    return dial_through_link(path)


def dial_through_link(path: Path) -> socket.socket:
    # `TMPDIR` may be too long itself.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        link = Path(folder, "to")
        link.symlink_to(path.absolute())
        return _connect(str(link))


def _connect(address: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(address)
    except BaseException:
        connection.close()
        raise
    return connection


class Pool:
    """The connections that no call is using. No thread or fork can read another's reply."""

    def __init__(self) -> None:
        self._idle: list[tuple[int, socket.socket]] = []

    def __del__(self) -> None:
        for _, connection in self._idle:
            connection.close()

    def __reduce__(self) -> tuple[type["Pool"], tuple[()]]:
        return Pool, ()

    def exchange(self, request: bytes, connect: Callable[[], socket.socket]) -> Reply:
        connection = self._send_on_idle(request)
        is_sent = connection is not None
        connection = connection or connect()
        try:
            if not is_sent:
                connection.sendall(request, socket.MSG_NOSIGNAL)
            reply = _receive(connection)
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | ValueError):
                raise MemmountError(
                    "memmount stopped before it answered; view the file before you repeat a change"
                ) from error
            raise
        self._idle.append((os.getpid(), connection))
        return reply

    def _send_on_idle(self, request: bytes) -> socket.socket | None:
        while True:
            try:
                process, connection = self._idle.pop()
            except IndexError:
                return None
            try:
                if process == os.getpid():
                    connection.sendall(request, socket.MSG_NOSIGNAL)
                    return connection
            except OSError:
                # That daemon has ended, and never had the whole request.
                pass
            connection.close()


def _receive(connection: socket.socket) -> Reply:
    pieces = [connection.recv(PIECE)]
    while pieces[-1] and not pieces[-1].endswith(b"\n"):
        pieces.append(connection.recv(PIECE))
    reply = json.loads(b"".join(pieces).decode())
    return Reply(**{name: reply[name] for name in reply.keys() & _FIELDS})
