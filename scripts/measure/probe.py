"""Readers in processes of their own, which time small reads while something else goes on."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from multiprocessing.connection import Connection

from .rig import Daemon, call, name

FILES = 100
PACE = 0.002
PATIENCE = 120
READS = ("cat", "view")


def read_until_told(daemon: Daemon, kind: str, pipe: Connection) -> None:
    client = daemon.client()

    def read(number: int) -> float:
        file = name(number % FILES)
        path, start = f"{daemon.memories}/{file}", time.perf_counter()
        if kind == "cat":
            with open(path, "rb", buffering=0) as opened:
                opened.read(1 << 16)
        else:
            call(client, command="view", path=f"/memories/{file}")
        return time.perf_counter() - start

    for number in range(FILES):
        read(number)
    pipe.send([])
    pipe.recv()
    samples = []
    for number in count():
        seconds = read(number)
        # With the reads that fell due meanwhile, or a long stall would be one sample in thousands.
        samples += [seconds - PACE * missed for missed in range(max(1, int(seconds / PACE)))]
        if pipe.poll(PACE):
            break
    pipe.send(samples)


def receive(pipe: Connection) -> list[float]:
    if not pipe.poll(PATIENCE):
        raise TimeoutError("a reader hangs")
    return list(pipe.recv())


def reads_during(daemon: Daemon, work: Callable[[], object]) -> dict[str, list[float]]:
    """The seconds that each read took, for each of READS. The store needs the first FILES files."""
    with ExitStack() as stack:
        pipes = {}
        for kind in READS:
            pipes[kind], theirs = multiprocessing.Pipe()
            reader = multiprocessing.Process(target=read_until_told, args=(daemon, kind, theirs))
            reader.start()
            stack.callback(reader.kill)
            theirs.close()
            receive(pipes[kind])
        for pipe in pipes.values():
            pipe.send("start")
        work()
        for pipe in pipes.values():
            pipe.send("stop")
        return {kind: receive(pipe) for kind, pipe in pipes.items()}
