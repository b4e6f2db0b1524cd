"""Rates of clients that run side by side, with as little Python as can be: they share the cores."""

import json
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count

from .figures import Samples, alternate, ratio, spread, table
from .rig import Daemon, Rig, text

SECONDS = 2

# Takes a daemon and the client's number, and gives calls per second.
Client = Callable[[Daemon, int], float]


def rate(step: Callable[[], None]) -> float:
    start, done = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < SECONDS:
        step()
        done += 1
    return done / elapsed


def tool_rate(daemon: Daemon, **fields: str) -> float:
    """Each request has another number in place of the `%d` in its fields."""
    line = json.dumps(fields).encode() + b"\n"
    with socket.socket(socket.AF_UNIX) as stream, stream.makefile("rb") as replies:
        stream.connect(str(daemon.socket))

        def step() -> None:
            stream.sendall(line % time.time_ns())
            if b'"is_error":false' not in (reply := replies.readline()):
                raise RuntimeError(reply)

        return rate(step)


def tool_writer(daemon: Daemon, number: int) -> float:
    path = f"/memories/w{number}.md"
    return tool_rate(daemon, command="create", path=path, file_text="%d" + text(0))


def viewer(daemon: Daemon, _number: int) -> float:
    return tool_rate(daemon, command="view", path="/memories/w0.md", id="%d")


def mount_writer(daemon: Daemon, number: int) -> float:
    path, content = daemon.memories / f"w{number}.md", b"%d" + text(0).encode()

    def step() -> None:
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        os.write(file, content % time.time_ns())
        os.close(file)

    return rate(step)


def throughput(daemons: list[Daemon], _: int, client: Client = tool_writer) -> float:
    """One client for each entry of `daemons`."""
    with ProcessPoolExecutor(len(daemons)) as pool:
        total = sum(pool.map(client, daemons, count()))
    daemons[0].rest()
    return total


def run(rig: Rig) -> None:
    def one_and_eight(daemon: Daemon, client: Client) -> Samples:
        work = {str(n): partial(throughput, [daemon] * n, client=client) for n in (1, 8)}
        return alternate(work, 3)

    disk = rig.daemon("disk")
    rates = {
        "disk: durable writes": one_and_eight(disk, tool_writer),
        "encrypted: durable writes": one_and_eight(rig.daemon("encrypted"), tool_writer),
        # A view waits for no disk, so its rate is the most that the cores allow.
        "disk: `view`": one_and_eight(disk, viewer),
    }
    rows = (
        [work, spread(it["1"], 1), spread(it["8"], 1), ratio(it["8"], it["1"])]
        for work, it in rates.items()
    )
    table(["Calls a second", "1 client", "8 clients", "Ratio"], rows)
