"""MCP and the history commands."""

import json
import subprocess
from functools import partial

from .figures import ROUNDS, spread, table, timed
from .rig import BINARY, FILES, Daemon, Rig, call, name

CHANGES = 100_000


def mcp_start(daemon: Daemon) -> float:
    """From starting the server to the reply to its first tool call."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    view = {"name": "memory", "arguments": {"command": "view", "path": f"/memories/{name(0)}"}}
    messages = [
        ("initialize", {**hello, "clientInfo": {"name": "bench", "version": "1"}}),
        ("tools/call", view),
    ]

    def talk() -> None:
        pipe = subprocess.PIPE
        command = [BINARY, "-C", str(daemon.root), "mcp"]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
            assert server.stdin and server.stdout
            for method, params in messages:
                message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                print(json.dumps(message), file=server.stdin, flush=True)
                assert "result" in json.loads(server.stdout.readline())

    return timed(talk)


def mcp(rig: Rig) -> None:
    daemon = rig.daemon("disk")
    starts = [mcp_start(daemon) for _ in range(ROUNDS)]
    table(["ms from the start of `mcp` to its first tool reply"], [[spread(starts)]])


def history(rig: Rig) -> None:
    daemon = rig.daemon("disk")
    edit = partial(call, daemon.client(), command="insert", insert_line=0)
    for number in range(CHANGES):
        edit(path=f"/memories/{name(number % FILES)}", insert_text=f"line {number}")
    daemon.rest()

    def row(label: str, *command: str) -> list[str]:
        runs = ([part.format(100 + at) for part in command] for at in range(ROUNDS))
        return [label, spread([timed(partial(daemon.run, *args)) for args in runs])]

    rows = [
        row("`log`, as on a terminal", "log", "-n", "50"),
        row("`log`, all 10,000 lines", "log"),
        row("`history` of a file", "history", name(1)),
        row("`history /memories`", "history", "/memories"),
        row("`review --json`", "review", "--json"),
        row("`review`, all 10,000 diffs", "review"),
        row("`blame`", "blame", name(1)),
        row("`tidy`", "tidy"),
        row("`undo`", "undo"),
        row("`undo` of an early change", "undo", "{}"),
    ]
    daemon.run("stop")
    daemon.run("mount")
    first = timed(partial(daemon.run, "history", name(1)))
    rows.append(["`history` right after a start", f"{first * 1000:.0f}"])
    table([f"{CHANGES:,} changes", "ms"], rows)
