"""What the tool runner examples do not show."""

import asyncio

import pytest
from anthropic.tools import ToolError

from memmount.anthropic import AsyncMemoryTool, MemoryTool
from support.commands import create, insert
from support.workspace import Workspace


@pytest.mark.parametrize("kind", [MemoryTool, AsyncMemoryTool])
def test_constructing_creates_nothing(workspace: Workspace, kind: type[MemoryTool]):
    tool = kind(cache_control={"type": "ephemeral"})
    assert tool.name == "memory"
    assert tool.to_dict()["cache_control"] == {"type": "ephemeral"}
    assert list(workspace.root.iterdir()) == []
    with pytest.raises(ValueError, match="not both"):
        kind(workspace=".", socket="tool.sock")


def test_the_daemon_judges_the_input(workspace: Workspace):
    with pytest.raises(ToolError, match="fly"):
        MemoryTool().call({"command": "fly"})


def test_tasks_share_a_tool(workspace: Workspace):
    tool, lines = AsyncMemoryTool(), [f"{n:02}" for n in range(50)]

    async def scenario() -> None:
        await tool.call(create("/memories/a.md"))
        await asyncio.gather(*(tool.call(insert("/memories/a.md", it)) for it in lines))

    asyncio.run(scenario())
    assert sorted(workspace.memmount("show", "a.md").split()) == lines
