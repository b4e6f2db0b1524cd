"""The plain client."""

import json
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from socket import socket as Socket

from ._wire import MemmountError, Pool, Reply, dial
from ._workspace import TOOL_SOCKET, is_set_up, nearest, start

StrPath = str | PathLike[str]


class Client:
    """Sends memory tool commands to memmount. Threads may share one.

    Args:
        workspace: The folder whose daemon is used, and started if need be. Default: the nearest
            one upward that has `.memmount/`, else the top of the repository's main worktree, else
            the current one.
        socket: The tool socket of a daemon that you run yourself, instead of a workspace.
        agent: The name in the history. Default: the name of this process.
    """

    def __init__(
        self,
        *,
        workspace: StrPath | None = None,
        socket: StrPath | None = None,
        agent: str | None = None,
    ) -> None:
        if workspace is not None and socket is not None:
            raise ValueError("pass a workspace or a socket, not both")
        self._socket = None if socket is None else Path(socket).absolute()
        self._workspace = None if workspace is None else Path(workspace).absolute()
        self._cwd = Path.cwd()
        self._agent = agent
        self._last_socket: Path | None = None
        self._pool = Pool()

    def call(self, request: Mapping[str, object]) -> Reply:
        """Runs one command, such as a model's tool input. It is never sent twice.

        A refused command is a reply with `is_error`; `MemmountError` means that there is no reply.
        """
        named = {**request, "agent": self._agent} if self._agent else dict(request)
        return self._pool.exchange(f"{json.dumps(named)}\n".encode(), self._connect)

    def brief(self, budget: int | None = None) -> str:
        """What an agent should know as a conversation starts, for its system prompt.

        Args:
            budget: The most bytes in it. Default: 8,000.
        """
        reply = self.call({"command": "brief", "budget": budget})
        if reply.is_error:
            raise MemmountError(reply.content)
        return reply.content

    def _connect(self) -> Socket:
        if self._socket:
            return _reach(self._socket)
        workspace = self._locate()
        if workspace and is_set_up(workspace):
            with suppress(OSError):
                return dial(self._last_socket or workspace / TOOL_SOCKET)
        self._workspace, self._last_socket = self._start()
        return _reach(self._last_socket)

    def _locate(self) -> Path | None:
        self._workspace = self._workspace or nearest(self._cwd)
        return self._workspace

    def _start(self) -> tuple[Path, Path]:
        return start(self._cwd, self._workspace)


def _reach(socket: Path) -> Socket:
    try:
        return dial(socket)
    except OSError as error:
        raise MemmountError(
            f"cannot connect to {socket}: {error.strerror or error}. "
            "Start the daemon with `memmount mount`; `memmount status` names its socket."
        ) from error
