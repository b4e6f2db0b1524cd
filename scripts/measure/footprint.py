"""What a long history costs on disk and in RAM."""

import re
from itertools import pairwise

from .figures import table
from .rig import FILE_BYTES, SHRINK, Daemon, Rig, call, name, text, words

BACKENDS = ("disk", "encrypted")
APPENDS = 400 // SHRINK
LOG_BYTES = 1_000_000
CHANGES = (10_000 // SHRINK, 100_000 // SHRINK)
FIXED_FILES = 100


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
