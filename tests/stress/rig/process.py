"""Forked workers, and what /proc says about a process.

Workers are no threads: a fork elsewhere would close their open files, which commits half a save.
"""

import mmap
import os
import select
import signal
import traceback
from contextlib import suppress
from pathlib import Path

from .run import HANG, expect


def shared_numbers(count):
    """Integers that stay shared across a fork."""
    return memoryview(mmap.mmap(-1, 8 * count)).cast("q")


def has_ended(pidfd, within):
    return bool(select.select([pidfd], [], [], within)[0])


class Worker:
    def __init__(self, name, work, *arguments):
        self.name = name
        self.status = None
        self.pid = os.fork()
        if self.pid == 0:
            status = 1
            try:
                work(*arguments)
                status = 0
            except Exception:  # noqa: BLE001
                traceback.print_exc()
            finally:
                os._exit(status)
        self.pidfd = os.pidfd_open(self.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.is_running():
            os.kill(self.pid, signal.SIGTERM)
            if self.is_running(within=5):
                os.kill(self.pid, signal.SIGKILL)
        os.close(self.pidfd)

    def is_running(self, within=0):
        if self.status is None and has_ended(self.pidfd, within):
            self.status = os.waitpid(self.pid, 0)[1]
        return self.status is None

    def finish(self, within=HANG):
        expect(not self.is_running(within), f"{self.name} hangs")
        expect(self.status == 0, f"{self.name} failed")


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def ticks(pid):
    """The CPU time that it has used."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def status(pid, field):
    """A number from /proc/PID/status; sizes in bytes."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    number, *unit = dict(line.split(":", 1) for line in lines)[field].split()
    return int(number) * (1024 if unit else 1)
