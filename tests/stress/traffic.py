"""Every door at once on the same few files: no deadlock, no torn read and no leak."""

import json
import os
import time
from contextlib import ExitStack
from random import Random

from .rig import traffic
from .rig.process import Worker, shared_numbers, status
from .rig.run import HANG, MIB, expect, say
from .rig.workspace import BACKENDS, MIRROR, workspace

# The content cache and SQLite's fill up at first, and the allocator keeps some slack.
CACHES = (64 + 8) * MIB
SLACK = 24 * MIB


def act(actor, steps, stop):
    for _ in actor:
        steps[0] += 1
        if stop[0]:
            return


def watch(workers, steps, seconds):
    """Fails if a worker does, or makes no step for long."""
    end, progress = time.monotonic() + seconds, {}
    while (now := time.monotonic()) < end:
        for worker in workers:
            expect(worker.is_running(), f"{worker.name} failed")
            done = steps[worker.name][0]
            if worker.name not in progress or progress[worker.name][0] != done:
                progress[worker.name] = done, now
            expect(now - progress[worker.name][1] < HANG, f"{worker.name} is deadlocked")
        time.sleep(0.2)


def measure(ws):
    """The daemon's heap, and its newest change."""
    heap = status(ws.daemon.pid, "RssAnon")
    log = ws.command("log", "--json", "-n", "200").stdout
    return heap, max(json.loads(line).get("change") or 0 for line in log.splitlines())


def fill_the_cache(ws):
    """Or a slow machine would still be filling it halfway, which looks like a leak."""
    for _ in range(CACHES * 4 // MIB):
        (ws.mount / "filler~").write_bytes(os.urandom(MIB // 4))


def expect_no_leak(before, after, allowance):
    grown, changes = after[0] - before[0], after[1] - before[1]
    failure = f"the heap grew by {grown / MIB:.0f} MiB in {changes:,} changes"
    expect(grown < allowance, failure)


def audit(ws):
    ws.command("sync")
    page = (ws.root / MIRROR).read_text()
    with ws.client() as client:
        for name in traffic.FILES:
            found = client.read(name)
            traffic.expect_whole(name, found, "the end")
            expect(found == (ws.mount / name).read_text(), f"the mount differs on {name}")
            expect(f'{name}">\n{found}\n</memory>' in page, f"the mirror differs on {name}")
    traffic.git(ws, "fsck", "--full")
    ws.check()


def soak(run, backend):
    seconds, stop = run.size(6, 600), shared_numbers(1)
    steps = {name: shared_numbers(1) for name in traffic.ACTORS}
    with workspace(backend, "--mirror", MIRROR) as ws, ExitStack() as stack:
        ws.start()
        traffic.prepare(ws)
        heaps, workers = [measure(ws)], []
        if not run.quick:
            fill_the_cache(ws)
        for name, actor in traffic.ACTORS.items():
            actor = actor(ws, Random(run.random.random()), name)
            workers.append(stack.enter_context(Worker(name, act, actor, steps[name], stop)))
        for _ in range(2):
            # The least of several, since a sweep lists all contents while it runs.
            samples = []
            for share in 0.85, 0.05, 0.05, 0.05:
                watch(workers, steps, share * seconds / 2)
                samples.append(measure(ws))
            heaps.append(min(samples))
        stop[0] = 1
        for worker in workers:
            worker.finish()
        audit(ws)
        ws.stop()

    counts = ", ".join(f"{name} {count[0]:,}" for name, count in steps.items())
    say(f"{backend}: {seconds} s, {heaps[2][1]:,} changes; steps of {counts}")
    sizes = ", ".join(f"{heap / MIB:.0f}" for heap, _ in heaps)
    say(f"{backend}: heap at the start, halfway and at the end: {sizes} MiB")
    # A quick run has too few changes to tell.
    if not run.quick:
        per_change = (heaps[2][0] - heaps[1][0]) / (heaps[2][1] - heaps[1][1])
        say(f"{backend}: {per_change:.0f} bytes per change in the second half")
        expect_no_leak(heaps[1], heaps[2], SLACK)
    expect_no_leak(heaps[0], heaps[2], CACHES + SLACK)


def main(run):
    with ExitStack() as stack:
        soaks = [stack.enter_context(Worker(it, soak, run, it)) for it in BACKENDS]
        for worker in soaks:
            worker.finish(within=60 * HANG)
