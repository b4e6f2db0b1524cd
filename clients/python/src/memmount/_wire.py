"""One request and its reply on the tool socket."""

import json
import os
import socket
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TypedDict

MAX_ADDRESS = 107


# Not an OSError: agent frameworks retry those, and would repeat a write.
class MemmountError(Exception):
    """The daemon could not be reached, or did not answer."""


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


def dial(path: Path) -> socket.socket:
    if len(bytes(path)) > MAX_ADDRESS:
        folder = os.open(path.parent, os.O_PATH)
        try:
            return _connect(f"/proc/self/fd/{folder}/{path.name}")
        finally:
            os.close(folder)
    return _connect(str(path))


def _connect(address: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(address)
    except BaseException:
        connection.close()
        raise
    return connection


def exchange(connection: socket.socket, request: bytes) -> Reply:
    try:
        connection.sendall(request + b"\n")
        with connection.makefile("rb") as lines:
            reply = json.loads(lines.readline())
    except (OSError, ValueError) as error:
        raise MemmountError(
            "memmount stopped before it answered; view the file before you repeat a change"
        ) from error
    return Reply(**{it.name: reply[it.name] for it in fields(Reply) if it.name in reply})
