"""`kill -9` at random moments loses no acknowledged write and leaves nothing hanging."""

import time

from .rig.run import say
from .rig.workspace import BACKENDS, MIRROR, workspace
from .rig.writers import Writers

# Every `check` reads the whole history, so one store for all would take hours.
KILLS_PER_STORE = 25


def kill_repeatedly(ws, random, kills):
    """Returns the number of writes, and of further kills while the daemon was recovering."""
    start = time.monotonic()
    ws.start()
    start_up = time.monotonic() - start
    writers, early = Writers(ws), 0
    for _ in range(kills):
        with writers.running(random):
            # The long ones reach the work that the daemon puts off.
            time.sleep(random.uniform(0, 1.5 if random.random() < 0.05 else 0.15))
            ws.kill()
        if random.random() < 0.2:
            ws.launch()
            time.sleep(random.uniform(0, start_up))
            ws.kill()
            early += 1
        ws.start()
        writers.audit()
        ws.check()
    writers.audit_history()
    ws.stop()
    return writers.total(), early


def main(run):
    kill_each_backend(run, run.size((1, 8), (40, KILLS_PER_STORE)), fuse=True)


def kill_each_backend(run, size, fuse):
    stores, kills = size
    for backend in BACKENDS:
        results = []
        for _ in range(stores):
            with workspace(backend, "--mirror", MIRROR, fuse=fuse) as ws:
                results.append(kill_repeatedly(ws, run.random, kills))
        writes, early = map(sum, zip(*results, strict=True))
        say(f"{backend}: {stores * kills:,} kills among {writes:,} writes, {early} at start-up")
