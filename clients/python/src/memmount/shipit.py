"""A drop-in for shipit_agent's `ClaudeMemoryTool`. Needs `memmount[shipit]`."""

from typing import Any

from shipit_agent.tools.base import ToolContext, ToolOutput
from shipit_agent.tools.memory import ClaudeMemoryTool as _Original

from ._client import StrPath
from ._folder import FolderClient
from ._wire import MemmountError

__all__ = ["ClaudeMemoryTool"]

_PATH_FIELDS = ("path", "old_path", "new_path")


class ClaudeMemoryTool(_Original):
    """shipit_agent's tool, with its name, schema and prompt, and memmount behind it.

    `root_dir` is the folder of the memories; files already in it are adopted. Without it, the
    workspace's memories are used, and a new workspace gets shipit_agent's default folder. For
    `workspace`, `socket` and `agent`, see `Client`. Other arguments go to the original.
    """

    def __init__(
        self,
        *,
        root_dir: StrPath | None = None,
        workspace: StrPath | None = None,
        socket: StrPath | None = None,
        agent: str | None = None,
        **options: Any,
    ) -> None:
        if root_dir is not None:
            if socket is not None:
                raise ValueError("pass a root_dir or a socket, not both")
            options["root_dir"] = root_dir
        super().__init__(**options)
        self._client = FolderClient(
            self.root_dir,
            required=root_dir is not None,
            workspace=workspace,
            socket=socket,
            agent=agent,
        )

    def run(self, context: ToolContext, **kwargs: Any) -> ToolOutput:
        paths = {field: self._anchor(kwargs[field]) for field in _PATH_FIELDS if field in kwargs}
        try:
            reply = self._client.call({**kwargs, **paths})
        except MemmountError as error:
            return ToolOutput(text=f"Error: {error}", metadata={"is_error": True})
        return ToolOutput(text=reply.content, metadata={"is_error": reply.is_error})

    def _anchor(self, path: object) -> object:
        """The inherited schema asks for paths relative to the folder, not for `/memories`."""
        if not isinstance(path, str) or not path:
            return path
        if f"{path}/".startswith(f"{self.root_dir}/"):
            return "/memories" + path.removeprefix(str(self.root_dir))
        if path.startswith("/"):
            return path
        return "/memories" if path == "." else f"/memories/{path}"
