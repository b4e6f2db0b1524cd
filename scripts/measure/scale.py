"""100,000 files: start, memory, tool calls, the UI, and rest."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from functools import partial
from statistics import median

from .figures import alternate, ratio, spread, table, timed
from .rig import BINARY, Daemon, Rig, sh, ticks
from .tool import latency_of

MANY = 100_000
IDLE_SECONDS = 10


def key_to_screen(daemon: Daemon) -> list[float]:
    """From a key that moves to the next file until that file's text is drawn."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))

    def until_drawn(patience: float) -> float:
        """The text is most of what a key redraws, so it is there once half of that is."""
        start, arrivals = time.perf_counter(), list[float]()
        while select.select([master], [], [], patience)[0]:
            arrivals += [time.perf_counter() - start] * len(os.read(master, 1 << 16))
        return median(arrivals)

    command = [BINARY, "-C", str(daemon.root), "ui"]
    with subprocess.Popen(command, stdin=slave, stdout=slave, start_new_session=True) as ui:
        try:
            until_drawn(5)
            return [until_drawn(0.5) for _ in range(20) if os.write(master, b"j")][2:]
        finally:
            ui.terminate()


def column(rig: Rig, backend: str) -> dict[str, str]:
    small, large = rig.daemon(backend), rig.daemon(backend, files=MANY)
    # So that neither has contents in RAM.
    small.run("stop")
    small.run("mount")
    starts = []
    for _ in range(3):
        large.run("stop")
        starts.append(timed(partial(large.run, "mount")))
        large.rest()
    figures = {"ms until ready": spread(starts), "MB at rest": f"{large.megabytes():.0f}"}
    for command in ("view", "str_replace", "create"):
        subjects = {"few": partial(latency_of, small, command)}
        it = alternate({**subjects, "many": partial(latency_of, large, command, files=MANY)})
        figures[f"`{command}`, as a ratio to 10,000 files"] = ratio(it["many"], it["few"])
    sh("rg", "--count", "version", large.memories)
    figures["MB after reading all 200 MB"] = f"{large.megabytes():.0f}"
    figures["ms from a key to the screen in `ui`"] = spread(key_to_screen(large))
    # Past the delay after which access times are saved.
    time.sleep(30)
    large.rest()
    stat = large.proc("stat")
    time.sleep(1)
    before = ticks(stat)
    time.sleep(IDLE_SECONDS)
    figures[f"CPU ticks in {IDLE_SECONDS} idle seconds"] = str(ticks(stat) - before)
    return figures


def run(rig: Rig) -> None:
    columns = {backend: column(rig, backend) for backend in ("disk", "encrypted")}
    rows = ([label, *(it[label] for it in columns.values())] for label in columns["disk"])
    table([f"{MANY:,} files", *columns], rows)
