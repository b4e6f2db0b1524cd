"""A client for the memories in one given folder. Needs Python 3.11, as shipit_agent does."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from ._client import Client, StrPath
from ._wire import MemmountError, Reply
from ._workspace import CONFIG, ask, is_private, is_set_up, nearest, start


class FolderClient(Client):
    """Gives a new workspace `folder`. If `required`, it refuses a workspace with another."""

    def __init__(
        self,
        folder: Path,
        *,
        required: bool,
        workspace: StrPath | None,
        socket: StrPath | None,
        agent: str | None,
    ) -> None:
        super().__init__(workspace=workspace, socket=socket, agent=agent)
        self._folder = folder
        self._required = required

    def call(self, request: Mapping[str, object]) -> Reply:
        self._check()
        reply = super().call(request)
        # A daemon that was just starting had not saved its folder yet.
        self._check()
        return reply

    def _locate(self) -> Path:
        if not self._workspace:
            default = nearest(self._cwd) or Path(ask(self._cwd, "status")["workspace"])
            self._workspace = _workspace_for(self._folder, default) if self._required else default
        return self._workspace

    def _start(self) -> tuple[Path, Path]:
        workspace = self._locate()
        try:
            workspace.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MemmountError(f"cannot create {workspace}: {error.strerror}") from error
        try:
            started = start(self._cwd, workspace, None if is_set_up(workspace) else self._folder)
        except MemmountError:
            # Another process may have set it up first, with another folder.
            if not is_set_up(workspace):
                raise
            started = start(self._cwd, workspace)
        self._check()
        return started

    def _check(self) -> None:
        folders = _folders(self._locate()) if self._required else []
        if folders and self._folder not in folders:
            raise MemmountError(
                f"the workspace {self._locate()} keeps its memories in {folders[0]}, not in "
                f"{self._folder}. Pass that as root_dir, or pass another folder as workspace."
            )


def _workspace_for(folder: Path, default: Path) -> Path:
    for workspace in (*folder.parents, default):
        if folder in _folders(workspace):
            return workspace
    # Above the folder, so that a run from anywhere else finds it again.
    return default if default in folder.parents else folder.parent


def _folders(workspace: Path) -> list[Path]:
    """Where the memories are. `status` cannot tell for a stopped or unmounted daemon."""
    if not is_private(workspace):
        return []
    try:
        config = tomllib.loads((workspace / CONFIG).read_text(encoding="utf-8"))
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        raise MemmountError(f"cannot read {workspace / CONFIG}: {error}. Correct it.") from error
    names = [config.get("mountpoint", "memories"), config.get("store")]
    if names[1] is not None and not config.get("fuse", True):
        del names[0]
    return [Path(os.path.realpath(workspace / name)) for name in names if isinstance(name, str)]
