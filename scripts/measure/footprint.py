"""What a long history and many projects cost on disk and in RAM."""

import json
import re
import subprocess
import time
from itertools import pairwise
from pathlib import Path

from .figures import table
from .rig import BINARY, FILE_BYTES, SHRINK, Daemon, Rig, call, name, sh, text, words
from .search import install

BACKENDS = ("disk", "encrypted")
APPENDS = 400 // SHRINK
LOG_BYTES = 1_000_000
CHANGES = (10_000 // SHRINK, 100_000 // SHRINK)
FIXED_FILES = 100
PROJECTS = 50 // SHRINK
IDLE_SECONDS = 40


def stored(daemon: Daemon) -> int:
    files = (daemon.root / ".memmount").rglob("*")
    return sum(file.stat().st_size for file in files if file.is_file())


def space(rig: Rig) -> None:
    rows = []
    for backend in BACKENDS:
        daemon = rig.daemon(backend, files=0)
        log = daemon.memories / "log.md"
        versions = log.write_text("".join(map(text, range(LOG_BYTES // FILE_BYTES))))
        for number in range(APPENDS):
            with log.open("a") as file:
                print(*words(number, 12), file=file)
            versions += log.stat().st_size
        if len(daemon.changes(log.name)) != APPENDS + 1:
            raise RuntimeError("each append should be a version")
        daemon.rest()
        running = stored(daemon)
        daemon.run("stop")
        sizes = (f"{size / 1e6:,.1f}" for size in (versions, running, stored(daemon)))
        rows.append([backend, *sizes, f"{running / versions:.3f}"])
    head = [f"MB after {APPENDS} appends to 1 MB", "The versions", "The store", "Once stopped"]
    table([*head, "Store / versions"], rows)


def resident(daemon: Daemon) -> dict[str, float]:
    """Megabytes. The kernel can take back what is not anonymous."""
    status = daemon.proc("status").read_text()
    fields = {"resident": "VmRSS", "anonymous": "RssAnon"}
    return {
        kind: int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6
        for kind, field in fields.items()
    }


def ram(rig: Rig) -> None:
    daemon, marks = rig.daemon("disk", files=FIXED_FILES), []
    client = daemon.client()
    for done, goal in pairwise((0, *CHANGES)):
        # Short texts, or the figure would show the cache of contents filling up.
        for number in range(done, goal):
            path = f"/memories/{name(number % FIXED_FILES)}"
            call(client, command="create", path=path, file_text=f"version {number}\n")
        # An index that is built on demand counts too.
        daemon.run("history", name(0))
        daemon.rest()
        marks.append(resident(daemon))
    few, many = marks
    rows = ([it, f"{few[it]:.1f}", f"{many[it]:.1f}", f"{many[it] / few[it]:.2f}"] for it in few)
    table([f"MB after changes to {FIXED_FILES} files", *(f"{n:,}" for n in CHANGES), "Ratio"], rows)


def proc_folders(daemons: list[int]) -> list[Path]:
    """The `/proc` folders of those that still run, and of their guardians."""
    children = (it for pid in daemons for it in Path(f"/proc/{pid}").glob("task/*/children"))
    pids = [*daemons, *(int(pid) for it in children for pid in it.read_text().split())]
    return [it for pid in pids if ((it := Path(f"/proc/{pid}")) / "exe").exists()]


def pss_megabytes(processes: list[Path]) -> float:
    """Megabytes, with the pages that they share counted once."""
    sizes = (re.findall(r"Pss:\s+(\d+)", (it / "smaps_rollup").read_text())[0] for it in processes)
    return sum(map(int, sizes)) * 1024 / 1e6


def projects(rig: Rig) -> None:
    install(rig)
    rows = []
    for label, start in ("Started by an agent", "start"), ("Mounted by hand", "mount"):
        pids = []
        for number in range(PROJECTS):
            daemon = Daemon(rig.root / f"{start}-{number}")
            (daemon.root / ".memmount").mkdir(mode=0o700, parents=True)
            sh("git", "init", "-q", daemon.root)
            (daemon.root / ".memmount/config.toml").write_text(f"idle_seconds = {IDLE_SECONDS}\n")
            stop = [BINARY, "-C", str(daemon.root), "stop"]
            rig.callback(subprocess.run, stop, capture_output=True, check=False)
            daemon.run(start)
            call(
                daemon.client(),
                command="create",
                path="/memories/a.md",
                file_text="We ship on Fridays.",
            )
            if "a.md" not in daemon.run("search", "when is the release day"):
                raise RuntimeError("the search did not go by meaning")
            pids.append(json.loads(daemon.run("status", "--json"))["pid"])
        busy = pss_megabytes(proc_folders(pids))
        time.sleep(IDLE_SECONDS + 10)
        running = sum(Path(f"/proc/{pid}/exe").exists() for pid in pids)
        rows.append(
            [label, f"{busy:,.0f}", str(running), f"{pss_megabytes(proc_folders(pids)):,.0f}"]
        )
    table([f"{PROJECTS} projects", "MB after a search each", "Running once idle", "MB then"], rows)
