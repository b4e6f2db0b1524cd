"""The official MCP client against `memmount mcp`."""

import asyncio
from collections.abc import Awaitable, Callable

import pytest
from mcp.types import Implementation

from mcp import Client, StdioServerParameters
from support.commands import Command, create, insert, view
from support.workspace import BINARY, PATIENCE, Workspace

NOTE = "/memories/a.md"

Scenario = Callable[[Client], Awaitable[None]]
Run = Callable[[Scenario], None]


# "legacy" is the `initialize` handshake; "auto" tries the newer discovery first.
@pytest.fixture(params=["auto", "legacy"])
def run(request: pytest.FixtureRequest, workspace: Workspace) -> Run:
    server = StdioServerParameters(command=str(BINARY), args=["mcp"], cwd=workspace.root)
    name = Implementation(name="test-editor", version="1")

    async def session(scenario: Scenario) -> None:
        async with Client(
            server, client_info=name, mode=request.param, read_timeout_seconds=PATIENCE
        ) as client:
            await scenario(client)

    return lambda scenario: asyncio.run(session(scenario))


async def call(client: Client, arguments: Command, tool: str = "memory") -> tuple[str, bool]:
    result = await client.call_tool(tool, arguments)
    [block] = result.content
    return block.text, result.is_error


def test_it_lists_its_tools_and_creates_nothing(workspace: Workspace, run: Run):
    async def scenario(client: Client) -> None:
        schemas = {it.name: it.input_schema for it in (await client.list_tools()).tools}
        assert schemas.keys() == {"memory", "memory_search", "memory_view"}
        assert not schemas["memory"].keys() & {"oneOf", "anyOf", "allOf"}
        commands = schemas["memory"]["properties"]["command"]["enum"]
        assert set(commands) == {"view", "create", "str_replace", "insert", "delete", "rename"}
        assert schemas["memory_search"]["properties"].keys() == {"query", "path", "limit"}
        assert schemas["memory_search"]["required"] == ["query"]

    run(scenario)
    assert list(workspace.root.iterdir()) == []


def test_twenty_calls_in_flight_are_all_kept(workspace: Workspace, run: Run):
    lines = [f"line {n:02}" for n in range(20)]

    async def scenario(client: Client) -> None:
        await call(client, create(NOTE))
        replies = await asyncio.gather(*(call(client, insert(NOTE, it)) for it in lines))
        assert replies == [(f"The file {NOTE} has been edited.", False)] * 20

    run(scenario)
    assert sorted((workspace.root / "memories/a.md").read_text().splitlines()) == lines
    assert workspace.actors(NOTE) == ["test-editor"] * 21


def test_errors_are_tool_errors(run: Run):
    async def scenario(client: Client) -> None:
        missing = f"The path {NOTE} does not exist. Please provide a valid path."
        assert await call(client, view(NOTE)) == (missing, True)
        assert (await call(client, {"command": "create"}))[1]
        assert (await call(client, {}, "memory_search"))[1]

    run(scenario)


def test_search_finds_a_note_after_a_restart(workspace: Workspace, run: Run):
    async def scenario(client: Client) -> None:
        await call(client, create(NOTE, "The user indents with tabs.\n"))
        await call(client, create("/memories/b.md", "Deploys on Fridays.\n"))
        workspace.memmount("stop")
        text, is_error = await call(client, {"query": "indenting?", "limit": 5}, "memory_search")
        assert not is_error
        assert NOTE in text
        assert "b.md" not in text

    run(scenario)
