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

# Starts that race are safe, but each costs a process.
_starting = threading.Lock()


def nearest(folder: Path) -> Path | None:
    """The workspace at or above `folder`. Beyond a repository's top, only the program knows it."""
    for it in (folder, *folder.parents):
        if os.path.lexists(it / STATE):
            return it
        if os.path.lexists(it / ".git") or os.path.lexists(it / ".jj"):
            break
    return None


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


def start(cwd: Path, workspace: Path | None, memories: Path | None = None) -> tuple[Path, Path]:
    """Starts the daemon if need be, and returns its workspace and its socket."""
    named = ["-C", str(workspace)] if workspace else []
    with _starting:
        reply = ask(workspace or cwd, *named, "start", *([memories] if memories else []))
    if "error" in reply:
        raise MemmountError(f"cannot start memmount in {workspace or cwd}: {reply['message']}")
    return Path(reply["workspace"]), Path(reply["socket"])


@cache
def _program() -> str:
    """The one that came in this package's wheel, or else the one on the PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("memmount") or []:
            if file.parts[-2:] == ("bin", "memmount") and os.path.isfile(str(file.locate())):
                return os.path.abspath(str(file.locate()))
    return "memmount"


def ask(folder: Path, *args: str | Path) -> dict[str, str]:
    """The JSON that the program prints for a command in `folder`."""
    try:
        done = subprocess.run(
            [_program(), *args, "--json"],
            cwd=None if "-C" in args else folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        why = "is not on PATH" if isinstance(error, FileNotFoundError) else f"failed ({error})"
        raise MemmountError(
            f"no daemon answers in {folder}, and `memmount` {why}. "
            "Install it, or run `memmount mount` there, or pass the socket of a running daemon."
        ) from error
    if not done.stdout:
        raise MemmountError(f"cannot use the workspace {folder}: {done.stderr.strip()}")
    reply: dict[str, str] = json.loads(done.stdout)
    return reply
