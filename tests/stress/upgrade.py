"""A store of the last release keeps every version, however the first start of this one goes."""

import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .rig import old_daemon
from .rig.disks import Faults, full, tmpfs
from .rig.history import expect_same, look, make_history, shell
from .rig.old_branch import old_daemon_stops
from .rig.postgres import Database, database
from .rig.run import MIB, Run, expect, say, wait_until
from .rig.workspace import BACKENDS, Workspace, workspace

OLD, NEW = os.environ["MEMMOUNT_OLD_BIN"], os.environ["MEMMOUNT_BIN"]
KINDS = "disk", "encrypted", "postgres", "sealed postgres"
DISK = 512 * MIB
ADVICE = "upgrade memmount"


class Start(NamedTuple):
    """Seconds from the launch."""

    ready: float
    idle: float


@contextmanager
def host(kind: str, db: Database | None, root: Path | None = None) -> Iterator[Workspace]:
    with workspace(kind.removeprefix("sealed "), root=root) as ws:
        ws.binary = OLD
        if db:
            ws.env["MEMMOUNT_POSTGRES_URL"] = db.url
        if kind.startswith("sealed"):
            (ws.home / "key").write_text("the key that all hosts of this run have")
            ws.flags += ["--key-file", ws.home / "key"]
        yield ws


def format_of(binary: str) -> int:
    with workspace("disk") as ws:
        ws.binary = binary
        ws.start()
        ws.stop()
        with closing(sqlite3.connect(ws.state / "store.db")) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]


class Store:
    """One that the last release made. Each trial starts from a copy of it."""

    def __init__(self, run: Run, kind: str, stack: ExitStack, root: Path | None = None) -> None:
        self.run, self.kind = run, kind
        self.db = stack.enter_context(database()) if "postgres" in kind else None
        self.ws = ws = stack.enter_context(host(kind, self.db, root))
        ws.start()
        make_history(ws, run)
        self.wanted = look(ws)
        # A kill leaves the newest changes in the write-ahead log.
        run.random.choice([ws.stop, ws.kill])()
        self.saved = ws.home / "saved"
        shutil.copytree(ws.state, self.saved, ignore=shutil.ignore_patterns("*.sock"))
        if self.db:
            self.db.save()
        ws.binary = NEW

    def put_back(self) -> None:
        shutil.rmtree(self.ws.state)
        shutil.copytree(self.saved, self.ws.state)
        if self.db:
            self.db.put_back()

    def audit(self, when: str) -> None:
        expect_same(look(self.ws), self.wanted, when)
        self.ws.check()

    def start_and_audit(self, when: str) -> Start:
        start = time.monotonic()
        self.ws.start()
        took = Start(time.monotonic() - start, self.ws.rest() - start)
        self.audit(when)
        self.ws.stop()
        return took


def expect_repacked(store: Store) -> None:
    """Else the kills and the full disks would have no migration to interrupt."""
    log = [key for key in store.wanted if key.startswith("show /memories/log.md ")]
    versions = len({store.wanted[key] for key in log})
    whole = (versions - 1) * (store.ws.home / "text").stat().st_size
    whole += 2 * (store.ws.home / "binary").stat().st_size
    size = store.ws.state_bytes()
    expect(size < 0.7 * whole, f"the store has {size:,} bytes for {whole:,} of similar versions")


def kills(store: Store, first: Start) -> str:
    ws, random, early, total = store.ws, store.run.random, 0, 0
    for _ in range(store.run.size(1, 12)):
        store.put_back()
        # The first kill falls within the start, and the others may fall in the work after it.
        for reach in 0.5 * first.ready, first.idle, first.idle, 1.2 * first.idle:
            ws.launch()
            time.sleep(random.uniform(0, reach))
            ws.kill()
            early, total = early + (not ws.is_ready()), total + 1
        store.start_and_audit("after kills")
    expect(early, "no kill came before the daemon was ready")
    return f"{total} kills, {early} before it was ready"


def work_goes_on(store: Store) -> None:
    """New changes build on old versions. It is the last trial, since it changes the plain files."""
    ws, versions = store.ws, store.wanted["history /memories/log.md"]
    ws.start()
    ws.command("undo", str(versions[0]["change"]))
    for path in "gone/a.md", "gone/b.md":
        ws.command("restore", path)
    shell(ws, "echo upgraded >>log.md")
    appended = "".join(f"line {n + 1}\n" for n in range(len(versions) - 2))
    wanted = (ws.home / "text").read_text() + appended + "upgraded\na\nb\n"
    expect(shell(ws, "cat log.md gone/*").stdout == wanted, "undo, restore or an append went wrong")
    store.wanted = look(ws)
    ws.kill()
    store.start_and_audit("after new changes and a kill")


def expect_refusal(ws: Workspace, when: str) -> None:
    with ws.client() as client:
        reply = client.attempt("create", "late.md", file_text="late\n")
    expect(reply["is_error"] and ADVICE in reply["content"], f"{when}, the old host says {reply}")
    copied = shell(ws, "cp notes/é.md late.md", check=False)
    expect(copied.returncode != 0, f"{when}, the old host's mount takes a write")


def other_hosts(store: Store, format_changes: bool) -> str:
    ws = store.ws
    store.put_back()
    with host(store.kind, store.db) as late, host(store.kind, store.db) as fresh:
        late.start()
        expect_same(look(late), store.wanted, "on a second host of the last release")
        ws.start()
        if format_changes:
            expect_refusal(late, "while it runs")
        else:
            shell(late, "cp notes/é.md late.md")
        shell(ws, "echo 'after the upgrade' >>plan.md")
        late.stop()
        if format_changes and late.try_start():
            expect_refusal(late, "after a restart")
            late.stop()
        elif format_changes:
            expect(ADVICE in late.log(), f"the old host's restart says: {late.log()}")
        wanted = look(ws)
        expect(("/memories/late.md" in wanted["ls"]) != format_changes, "the old host's write")
        for name, other in ("an upgraded host", late), ("a new host", fresh):
            other.binary = NEW
            other.start()
            wait_until(f"{name} has caught up", partial(has_caught_up, other))
            expect_same(look(other), wanted, f"on {name}")
            other.check()
        shell(late, "echo 'from the upgraded host' >>plan.md")
        for each in late, fresh, ws:
            each.stop()
    return "is refused" if format_changes else "goes on, since the format is the same"


def has_caught_up(ws: Workspace) -> bool:
    return "after the upgrade" in ws.command("show", "plan.md", check=False).stdout


def survives(store: Store, name: str, fault: AbstractContextManager[None], **env: str) -> bool:
    """Returns whether the fault stopped the start."""
    ws = store.ws
    store.put_back()
    with fault:
        if started := ws.try_start(**env):
            ws.rest()
            ws.kill()
        else:
            clear = ws.daemon.returncode == 1 and re.search("full|space|disk", ws.log())
            expect(clear, f"with {name}, the start does not name the cause")
    store.start_and_audit(f"after {name}")
    return not started


def bad_disks(run: Run, kind: str) -> str:
    with tmpfs(DISK) as disk, ExitStack() as stack:
        store = Store(run, kind, stack, root=disk)
        size, faults = store.ws.state_bytes(), Faults(store.ws.home)
        # As often little room as much, so that the disk fills at each stage of a migration.
        spares = [0, *(int(size * 2 ** run.random.uniform(-9, 1)) for _ in range(run.size(1, 6)))]
        stopped = [survives(store, f"{it} bytes free", full(disk, it)) for it in spares]
        for fault in "fail-writes", "fail-syncs":
            stopped.append(survives(store, fault, faults.on(fault), **faults.env))
    expect(any(stopped), "no fault reached the daemon")
    return f"{len(stopped)} full or failing disks, of which {sum(stopped)} stopped the start"


def main(run: Run) -> None:
    for kind in old_daemon.KINDS:
        say(f"{kind}: {old_daemon.takes_over(kind, os.environ['MEMMOUNT_OLD_BRANCH_BIN'], NEW)}")
    for backend in BACKENDS:
        old_daemon_stops(backend, os.environ["MEMMOUNT_OLD_BRANCH_BIN"], NEW)
        say(f"{backend}: a daemon of branch format 1 stops syncing, and goes on once upgraded")
    old, new = format_of(OLD), format_of(NEW)
    say(f"from format {old} to {new}")
    for kind in KINDS:
        with ExitStack() as stack:
            store = Store(run, kind, stack)
            before = store.ws.state_bytes()
            first = store.start_and_audit("after the first start")
            store.start_and_audit("after the second start")
            sizes = f"{before / MIB:.0f} MiB became {store.ws.state_bytes() / MIB:.0f}"
            times = f"ready after {first.ready:.2f} s, idle after {first.idle:.2f} s"
            say(f"{kind}: {len(store.wanted)} answers are equal; {sizes}; {times}")
            if old == 1 < new:
                expect_repacked(store)
            say(f"{kind}: {kills(store, first)}")
            if store.db:
                say(f"{kind}: a host of the last release {other_hosts(store, old != new)}")
                store.put_back()
            work_goes_on(store)
    # Last, since only root can mount a disk.
    for kind in KINDS:
        say(f"{kind}: {bad_disks(run, kind)}")
