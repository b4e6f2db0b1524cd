"""A scratch folder with a corpus and daemons, all of which go at the end."""

import itertools
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from memmount import Client

BINARY = os.environ["MEMMOUNT_BIN"]
FILES = 10_000
FILE_BYTES = 2048
SHRINK = int(os.environ.get("BENCH_SHRINK", "1"))

_letters = random.Random(1)
WORDS = ["".join(_letters.choices("abcdefghilmnoprstu", k=3 + n % 6)) for n in range(20_000)]
# Zipf's law, as in real text.
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(seed: int, count: int) -> list[str]:
    return random.Random(seed).choices(WORDS, cum_weights=_WEIGHTS, k=count)


def text(number: int) -> str:
    chosen = words(number, 420)
    lines = (" ".join(chosen[at : at + 10]) for at in range(0, len(chosen), 10))
    return (f"version 0 of {number}\n" + "\n".join(lines))[: FILE_BYTES - 1] + "\n"


def name(number: int) -> str:
    return f"d{number // 100}/n{number}.md"


def sh(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(
        command, cwd=cwd, input="", capture_output=True, text=True, timeout=900, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command}: {done.stdout}{done.stderr}")
    return done.stdout


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.0005)


def call(client: Client, **request: object) -> None:
    reply = client.call(request)
    if reply.is_error:
        raise RuntimeError(reply.content)


def ticks(stat: Path) -> int:
    return sum(map(int, stat.read_text().split()[13:15]))


class Daemon:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.memories = root / "memories"
        self.socket = root / ".memmount/tool.sock"

    def run(self, *args: str | Path) -> str:
        return sh(BINARY, *args, cwd=self.root)

    def client(self) -> Client:
        return Client(socket=self.socket)

    def changes(self, path: str) -> list[int]:
        """The numbers of the changes to a path, newest first."""
        history = json.loads(self.run("history", path, "--json", "-n", "1000000"))
        return [version["change"] for version in history]

    def proc(self, name: str) -> Path:
        pid = json.loads(self.run("status", "--json"))["pid"]
        return Path(f"/proc/{pid}/{name}")

    def megabytes(self) -> float:
        pages = int(self.proc("statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def rest(self, pause: float = 0.3) -> None:
        """Waits out its background work, which would be charged to whoever is measured next."""
        stat, before = self.proc("stat"), -1
        while before != (before := ticks(stat)):
            time.sleep(pause)


class Rig(ExitStack):
    def __enter__(self) -> Self:
        self.root = Path(tempfile.mkdtemp(prefix="memmount-bench-"))
        self.callback(shutil.rmtree, self.root)
        self.key = self.root / "key"
        self.key.write_text(os.urandom(32).hex())
        os.environ["HOME"] = str(self.root)
        for variable in "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME":
            os.environ.pop(variable, None)
        return self

    def corpus(self, files: int = FILES) -> Path:
        folder = self.root / f"corpus-{files}"
        for number in range(0 if folder.exists() else files):
            path = folder / name(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text(number))
        return folder

    def daemon(self, backend: str, *flags: str, files: int = FILES, start: str = "mount") -> Daemon:
        daemon = Daemon(Path(tempfile.mkdtemp(dir=self.root)))
        key = ["--key-file", str(self.key)] if backend == "encrypted" else []
        stop = [BINARY, "-C", str(daemon.root), "stop"]
        self.callback(lambda: subprocess.run(stop, capture_output=True, check=False))
        daemon.run(start, "--backend", backend, *key, *flags)
        if files:
            daemon.run("import", self.corpus(files))
            # It saves what it has found out about them five seconds later.
            time.sleep(5)
            daemon.rest()
        return daemon
