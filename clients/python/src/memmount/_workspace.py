"""Finding a workspace, and starting its daemon with the `memmount` program."""

import json
import os
import stat
import subprocess
import threading
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from ._wire import MemmountError

STATE = ".memmount"
CONFIG = ".memmount/config.toml"
TOOL_SOCKET = ".memmount/tool.sock"
NOT_RUNNING = 3

# Starts that race are safe, but each costs a process.
_starting = threading.Lock()


def nearest(start: Path) -> Path:
    """The workspace of a program in `start`, or the place for a new one."""
    found = next((it for it in (start, *start.parents) if os.path.lexists(it / STATE)), None)
    # The program knows about worktrees. Without it, the start fails later, and says why.
    with suppress(OSError, ValueError, KeyError):
        found = found or Path(json.loads(_execute(start, "status", "--json").stdout)["workspace"])
    return found or start


def is_private(workspace: Path) -> bool:
    try:
        found = (workspace / STATE).lstat()
    except OSError:
        return False
    return found.st_uid == os.geteuid() and found.st_mode & ~0o7000 == stat.S_IFDIR | 0o700


def is_set_up(workspace: Path) -> bool:
    """Whether a daemon ever started here. State that came with a clone is not trusted."""
    if os.path.lexists(workspace / STATE) and not is_private(workspace):
        raise MemmountError(
            f"{workspace / STATE} must be a folder of your own with mode 700. "
            "If you made it, correct that. If it came with a clone, remove it."
        )
    return (workspace / CONFIG).exists()


def running_socket(workspace: Path, folder: Path | None) -> Path:
    """Starts the daemon if need be. A new workspace keeps its memories in `folder`."""
    with _starting:
        if socket := _socket(workspace):
            return socket
        start = _start(workspace, folder)
        # A start also fails when another process got there first.
        if socket := _socket(workspace):
            return socket
        raise MemmountError(f"cannot start memmount in {workspace}: {start.stderr.strip()}")


def _socket(workspace: Path) -> Path | None:
    status = _run(workspace, "status", "--json")
    if status.returncode == NOT_RUNNING:
        return None
    if status.returncode != 0:
        raise MemmountError(f"cannot use the workspace {workspace}: {status.stderr.strip()}")
    return Path(json.loads(status.stdout)["socket"])


def _start(workspace: Path, folder: Path | None) -> subprocess.CompletedProcess[str]:
    if is_set_up(workspace):
        return _run(workspace, "call")
    return _run(workspace, "start", *([str(folder)] if folder else []))


@cache
def _program() -> str:
    """The one that came in this package's wheel, or else the one on the PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("memmount") or []:
            if file.parts[-2:] == ("bin", "memmount") and os.path.isfile(str(file.locate())):
                return os.path.abspath(str(file.locate()))
    return "memmount"


def _execute(folder: Path | None, *args: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [_program(), *args],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _run(workspace: Path, *args: str) -> subprocess.CompletedProcess[str]:
    try:
        return _execute(None, "-C", workspace, *args)
    except OSError as error:
        why = "is not on PATH" if isinstance(error, FileNotFoundError) else f"failed ({error})"
        raise MemmountError(
            f"no daemon answers in {workspace}, and `memmount` {why}. "
            "Install it, or run `memmount mount` there, or pass the socket of a running daemon."
        ) from error
