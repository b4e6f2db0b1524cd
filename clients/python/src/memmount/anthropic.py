"""The memory tool for the Anthropic SDK's tool runners. Needs `memmount[anthropic]`."""

from collections.abc import Mapping

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool
from anthropic.tools import ToolError
from anthropic.types.beta import BetaCacheControlEphemeralParam, BetaMemoryTool20250818Param
from anyio import to_thread

from ._client import Client, StrPath

__all__ = ["AsyncMemoryTool", "MemoryTool"]


# The SDK's abstract memory tool would parse the input, which is the daemon's job.
class _Tool:
    def __init__(
        self,
        *,
        workspace: StrPath | None = None,
        socket: StrPath | None = None,
        agent: str | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        self._client = Client(workspace=workspace, socket=socket, agent=agent)
        self._cache_control = cache_control

    def to_dict(self) -> BetaMemoryTool20250818Param:
        tool = BetaMemoryTool20250818Param(type="memory_20250818", name="memory")
        if self._cache_control is not None:
            tool["cache_control"] = self._cache_control
        return tool

    def _run(self, request: object) -> str:
        if not isinstance(request, Mapping):
            raise ToolError("Error: The input must be a JSON object")
        # The runner logs a MemmountError for the developer, and tells the model too.
        reply = self._client.call(request)
        if reply.is_error:
            raise ToolError(reply.content)
        return reply.content


class MemoryTool(_Tool, BetaBuiltinFunctionTool):
    """For `Anthropic().beta.messages.tool_runner(tools=[...])`. Arguments: see `Client`."""

    def call(self, input: object) -> str:
        return self._run(input)


class AsyncMemoryTool(_Tool, BetaAsyncBuiltinFunctionTool):
    """For `AsyncAnthropic().beta.messages.tool_runner(tools=[...])`. Arguments: see `Client`."""

    async def call(self, input: object) -> str:
        return await to_thread.run_sync(self._run, input)
