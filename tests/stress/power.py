"""A power cut loses no write that the tool acknowledged, that was synced, or that is not new."""

import time

from .rig.disks import Faults, ext4
from .rig.run import expect, say, wait_until
from .rig.saves import Editor
from .rig.texts import describe, text
from .rig.workspace import BACKENDS, MIRROR, workspace
from .rig.writers import Lost, Writers

CUTS_PER_STORE = 25
# Seconds. The promise is one; the rest is for a loaded machine.
AFTER_CLOSE = 3


def cut_among_writes(ws, disk, random, writers):
    with writers.running(random):
        time.sleep(random.uniform(0, 1.5 if random.random() < 0.05 else 0.15))
        ws.kill()
    disk.cut_power()
    ws.start()
    writers.audit()
    ws.check()


def cut_after_a_close(ws, disk):
    """Nobody asks for a sync, so the daemon must do it by itself."""
    (ws.mount / "closed.md").write_text(text("closed"))
    time.sleep(AFTER_CLOSE)
    ws.kill()
    disk.cut_power()
    ws.start()
    with ws.client() as client:
        found = client.read("closed.md")
    expect(found == text("closed"), f"a file closed {AFTER_CLOSE} s ago is {describe(found)}")


def cut_after_the_mirror_is_written(ws, disk):
    """An edit is read against what the mirror showed, so the store must still know that."""
    # It is most like the older text, so a guess at its base goes wrong.
    edited = text("older", 5) + "One more line.\n"
    with ws.client() as client:
        client.create("shown.md", text("older", 5))
        client.create("shown.md", text("newer", 5))
    wait_until("the mirror shows it", lambda: text("newer", 5) in (ws.root / MIRROR).read_text())
    ws.kill()
    with Editor(ws.root, fsync=True) as editor:
        editor.in_mirror("shown.md", edited)
    disk.cut_power()
    ws.start()
    with ws.client() as client:
        found = client.read("shown.md")
    expect(found == edited, f"a memory that was edited in the mirror is {describe(found)}")


def control():
    """Shows that the cut is real: with its syncs ignored, the daemon must lose writes."""
    with ext4() as disk, workspace("encrypted", "--mirror", MIRROR, root=disk.path) as ws:
        faults = Faults(ws.home)
        ws.start(**faults.env)
        writers = Writers(ws)
        with faults.on("ignore-syncs"), ws.client() as client:
            client.create("tool.md", text("tool-1"))
            writers.counts["tool"][0] = 1
            ws.kill()
        disk.cut_power()
        ws.start()
        try:
            writers.audit()
        except Lost as loss:
            say(f"control, with syncs ignored, fails as it must: {loss}")
        else:
            raise AssertionError("nothing was lost with syncs ignored, so the cut proves nothing")


def main(run):
    control()
    stores, cuts = run.size((1, 5), (4, CUTS_PER_STORE))
    for backend in BACKENDS:
        writes = 0
        for _ in range(stores):
            with ext4() as disk, workspace(backend, "--mirror", MIRROR, root=disk.path) as ws:
                ws.start()
                writers = Writers(ws, fsync=True)
                for _ in range(cuts):
                    cut_among_writes(ws, disk, run.random, writers)
                cut_after_a_close(ws, disk)
                cut_after_the_mirror_is_written(ws, disk)
                writers.audit_history()
                ws.stop()
                writes += writers.total()
        say(f"{backend}: {stores * cuts} cuts among {writes:,} writes, {stores} after a close")
