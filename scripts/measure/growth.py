"""Whether ten times the history makes a command more than ten times as slow."""

import os
from collections.abc import Callable
from functools import partial

from .figures import Samples, alternate, ratio, spread, table, timed
from .rig import SHRINK, Daemon, Rig, call, name

APPENDS = (2_000 // SHRINK, 20_000 // SHRINK)
IMPORTS = (1_000 // SHRINK, 10_000 // SHRINK)
ROUNDS = 3
LOG = "log.md"


def row(label: str, samples: Samples) -> list[str]:
    few, many = samples.values()
    return [label, spread(few), spread(many), ratio(many, few)]


def append(daemon: Daemon, lines: range) -> None:
    with open(daemon.memories / LOG, "ab", buffering=0) as file:
        for line in lines:
            file.write(b"%d\n" % line)
            os.fsync(file.fileno())


def append_by_turns(daemon: Daemon, lines: range) -> None:
    for line in lines:
        append(daemon, range(line, line + 1))


def commands(daemon: Daemon) -> dict[str, list[str]]:
    changes = [str(change) for change in daemon.changes(LOG)]
    return {
        "history": ["history", LOG],
        "log": ["log"],
        "diff": ["diff", LOG],
        "show --at": ["show", LOG, "--at", changes[(len(changes) - 1) // 2]],
        "undo": ["undo", changes[0]],
        "restore": ["restore", LOG, "--at", changes[-1]],
        "check": ["check"],
        "redact": ["redact", LOG, "--yes"],
    }


def after_appends(rig: Rig, title: str, fill: Callable[[Daemon, range], None]) -> None:
    daemons = {f"{count:,}": rig.daemon("disk", files=0) for count in APPENDS}
    filling = {}
    for count, (size, daemon) in zip(APPENDS, daemons.items(), strict=True):
        call(daemon.client(), command="create", path=f"/memories/{LOG}", file_text="first\n")
        filling[size] = [timed(partial(fill, daemon, range(count)))]
        daemon.rest()
    arguments = {size: commands(daemon) for size, daemon in daemons.items()}

    def once(size: str, command: str, _: int) -> float:
        seconds = timed(partial(daemons[size].run, *arguments[size][command]))
        if command in ("undo", "restore"):
            daemons[size].run("undo")
            daemons[size].rest()
        return seconds

    rows = [row("The appends", filling)]
    for command in next(iter(arguments.values())):
        # A second redaction would find nothing to erase.
        rounds = 1 if command == "redact" else ROUNDS
        samples = alternate({size: partial(once, size, command) for size in daemons}, rounds)
        rows.append(row(f"`{command}`", samples))
    table([title, *daemons, "Ratio"], rows)


def syncs(rig: Rig) -> None:
    after_appends(rig, "ms, after synced appends through one `open`", append)


def saves(rig: Rig) -> None:
    after_appends(rig, "ms, after synced appends with an `open` each", append_by_turns)


def import_and_rename(rig: Rig, daemon: Daemon, files: int) -> int:
    """Renames each file of an import, and returns the import's change."""
    daemon.run("import", rig.corpus(files), "--into", "bulk")
    change, client = daemon.changes("bulk")[0], daemon.client()
    for number in range(files):
        old = f"/memories/bulk/{name(number)}"
        call(client, command="rename", old_path=old, new_path=old.replace("/n", "/renamed"))
    daemon.rest()
    return change


def renames(rig: Rig) -> None:
    def undo(files: int, _: int) -> float:
        daemon = rig.daemon("disk", files=0)
        seconds = timed(partial(daemon.run, "undo", str(import_and_rename(rig, daemon, files))))
        daemon.run("stop")
        return seconds

    samples = alternate({f"{files:,}": partial(undo, files) for files in IMPORTS}, ROUNDS)
    table(["ms, after as many renames", *samples, "Ratio"], [row("`undo` of an import", samples)])
