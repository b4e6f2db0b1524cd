"""The mount, beside the plain disk and two other FUSE file systems."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .figures import Samples, alternate, ratio, spread, table, timed
from .rig import Rig, sh

GIT = ("git", "-c", "user.name=b", "-c", "user.email=b@example.invalid", "-c", "gc.auto=0")
RG = ("rg", "--count", "version 0 of 77$", ".")


@dataclass
class Subject:
    path: Path
    remount: Callable[[], object] = lambda: None
    rest: Callable[[], None] = lambda: None

    def time(self, *command: str | Path) -> float:
        folder, quiet = self.path, subprocess.DEVNULL
        return timed(lambda: subprocess.run(command, cwd=folder, stdout=quiet, check=True))


def warm(command: tuple[str, ...], subject: Subject, _: int) -> float:
    subject.time(*command)
    return subject.time(*command)


def peer(rig: Rig, *command: str | Path) -> Subject:
    lower, upper = rig.root / f"{command[0]}-lower", rig.root / f"{command[0]}"
    lower.mkdir()
    upper.mkdir()
    if command[0] == "gocryptfs":
        sh(*command, "-init", "-scryptn=10", lower)

    def unmount() -> None:
        subprocess.run(["fusermount3", "-uq", upper], check=False)

    def remount() -> None:
        unmount()
        subprocess.run([*command, lower, upper], check=True)

    rig.callback(unmount)
    remount()
    return Subject(upper / "notes", remount)


def ours(rig: Rig, backend: str) -> Subject:
    daemon = rig.daemon(backend, files=0)
    notes = daemon.memories / "notes"
    return Subject(notes, lambda: (daemon.run("stop"), daemon.run("mount")), daemon.rest)


def run(rig: Rig) -> None:
    corpus = rig.corpus()
    subjects = {
        "plain disk": Subject(rig.root / "plain/notes"),
        "bindfs": peer(rig, "bindfs"),
        "gocryptfs": peer(rig, "gocryptfs", "-q", "-nosyslog", "-passfile", rig.key),
        "disk": ours(rig, "disk"),
        "encrypted": ours(rig, "encrypted"),
    }

    def each(work: Callable[[Subject, int], float], rounds: int = 7) -> Samples:
        return alternate({name: partial(work, it) for name, it in subjects.items()}, rounds)

    def first(subject: Subject, _: int) -> float:
        subject.remount()
        return subject.time(*RG)

    def copy(subject: Subject, number: int) -> float:
        # Other bytes each time, since we store equal contents once.
        for path in corpus.glob("*/*"):
            path.write_bytes(os.urandom(8).hex().encode() + path.read_bytes()[16:])
        os.sync()
        seconds = subject.time("cp", "-r", corpus, f"../copy-{number}")
        subject.rest()
        return seconds

    for subject in subjects.values():
        subject.path.parent.mkdir(exist_ok=True)
        sh("cp", "-r", corpus, subject.path)
    results = {"first `rg`": each(first), "warm `rg`": each(partial(warm, RG))}
    results["warm `ls -lR`"] = each(partial(warm, ("ls", "-lR")))
    for subject in subjects.values():
        for step in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "all")):
            subject.time(*GIT, *step)
        subject.rest()
    results["warm `git status`"] = each(partial(warm, (*GIT, "status", "--short")))
    results["`cp -r` in"] = each(copy, 3)

    rows = ([work, *map(spread, samples.values())] for work, samples in results.items())
    table(["ms", *subjects], rows)
    pairs = [("disk", "plain disk"), ("encrypted", "plain disk"), ("bindfs", "disk")]
    pairs += [("gocryptfs", "disk"), ("gocryptfs", "encrypted"), ("encrypted", "disk")]
    rows = ([work, *(ratio(it[a], it[b]) for a, b in pairs)] for work, it in results.items())
    table(["Ratio of times", *(f"{a} / {b}" for a, b in pairs)], rows)
