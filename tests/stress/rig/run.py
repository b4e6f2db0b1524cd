"""The settings of a run, and how it checks, waits and reports."""

import os
import random
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

# Seconds. Only a hang takes this long, also for a debug build on a loaded machine.
HANG = 60
MIB = 1 << 20
SOURCES = Path(__file__).parents[1]


class Impossible(Exception):
    """The machine lacks what a part needs."""


class Run:
    def __init__(self, quick, seed):
        self.quick = quick
        self.seed = seed
        self.random = random.Random(seed)

    def size(self, quick, long):
        return quick if self.quick else long


def say(text):
    print(f"  {text}", flush=True)


def expect(condition, failure):
    if not condition:
        raise AssertionError(failure)


def wait_until(what, condition):
    deadline = time.monotonic() + HANG
    while not condition():
        expect(time.monotonic() < deadline, f"waited {HANG} s until {what}")
        time.sleep(0.002)


def execute(*command, check=True, timeout=HANG, **options):
    done = subprocess.run(
        command,
        check=False,
        stdin=None if "input" in options else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=timeout,
        **options,
    )
    expect(not check or done.returncode == 0, f"{command} failed:\n{done.stdout[-4000:]}")
    return done


def need_root(purpose):
    if os.geteuid() != 0:
        raise Impossible(f"only root can {purpose}")


@contextmanager
def temporary_folder():
    with tempfile.TemporaryDirectory(prefix="memmount-stress-") as folder:
        yield Path(folder).resolve()
