"""How long small reads take while the daemon does something long, beside an idle daemon."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from functools import partial

from . import probe
from .figures import table
from .growth import import_and_rename
from .rig import BINARY, FILES, SHRINK, Daemon, Rig, text
from .server import start_relay, start_server

ROUNDS = 3
IDLE_SECONDS = 1
# Less than a daemon gives a silent server, so that the write waits throughout and then succeeds.
STOPPED_SECONDS = 2
# Megabytes in each of the files that are redacted, as that many versions.
VERSIONS = 60 // SHRINK


def percentile_99(samples: list[float]) -> float:
    return sorted(samples)[len(samples) * 99 // 100]


def rows(
    label: str,
    daemon: Daemon,
    work: Callable[[int], object],
    then: Callable[[], object] = lambda: None,
) -> list[list[str]]:
    """Idle and busy rounds take turns, and the samples of each kind are pooled."""
    idle, busy = ({kind: list[float]() for kind in probe.READS} for _ in range(2))
    for number in range(ROUNDS):
        daemon.rest()
        for pool, step in (idle, partial(time.sleep, IDLE_SECONDS)), (busy, partial(work, number)):
            for kind, samples in probe.reads_during(daemon, step).items():
                pool[kind] += samples
        then()
    found = []
    for kind in probe.READS:
        calm, loaded = percentile_99(idle[kind]), percentile_99(busy[kind])
        times = [f"{1000 * it:,.2f}" for it in (calm, loaded, max(idle[kind]), max(busy[kind]))]
        cells = [*times[:2], f"{loaded / calm:,.1f}", *times[2:], f"{len(busy[kind]):,}"]
        found.append([label, f"`{kind}`", *cells])
    return found


def local(rig: Rig) -> list[list[str]]:
    daemon, files = rig.daemon("disk", files=probe.FILES), FILES // SHRINK
    for number in range(ROUNDS * VERSIONS):
        (daemon.memories / f"secret-{number % ROUNDS}").write_bytes(os.urandom(1_000_000))
    change = import_and_rename(rig, daemon, files)

    def undo(_: int) -> None:
        daemon.run("undo", str(change))

    def redact(number: int) -> None:
        daemon.run("redact", f"secret-{number}", "--yes")

    return [
        *rows(f"`undo` of {files:,} renamed files", daemon, undo, partial(daemon.run, "undo")),
        *rows(f"`check` of {ROUNDS * VERSIONS} MB", daemon, lambda _: daemon.run("check")),
        *rows(f"`redact` of {VERSIONS} MB", daemon, redact),
    ]


def stopped_server(rig: Rig) -> list[list[str]]:
    _, relay = start_relay(rig, start_server(rig), 0)
    daemon, source = rig.daemon("postgres", files=probe.FILES), rig.root / "new.md"

    def write(door: str, number: int) -> None:
        new, file = f"{door} {text(number)}", "d0/written.md"
        source.write_text(new)
        request = {"command": "create", "path": f"/memories/{file}", "file_text": new}
        command = {
            "mount": ["cp", str(source), str(daemon.memories / file)],
            "tool": [BINARY, "-C", str(daemon.root), "call", json.dumps(request)],
        }[door]
        relay.send_signal(signal.SIGSTOP)
        try:
            writer = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            time.sleep(STOPPED_SECONDS)
            waited = writer.poll() is None
        finally:
            relay.send_signal(signal.SIGCONT)
        if writer.wait(probe.PATIENCE) != 0 or not waited:
            raise RuntimeError(f"the write through the {door} should wait, and then succeed")

    return [
        row
        for door in ("mount", "tool")
        for row in rows(f"A {door} write to a stopped server", daemon, partial(write, door))
    ]


def run(rig: Rig) -> None:
    head = ["ms during", "Read", "99% idle", "99% busy", "Ratio", "Most idle", "Most busy", "Reads"]
    table(head, local(rig) + stopped_server(rig))
