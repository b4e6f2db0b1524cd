"""The steps that change no text: they befall a machine, its link or the branch."""

import shutil
import time
from functools import cache

from ..run import Impossible, execute, expect, wait_until
from . import edits, mirrors, reviews
from .events import Event, change
from .lines import ids_of, lines_of

WAYS_OUT = "memmount undo --deletes", "memmount sync --confirm-deletes"


def sync(story, it):
    if story.is_stranded(it) and it.has_remote and story.random.random() < 0.5:
        expect_refusal(story, it, "a plain store syncs with a sealed branch")
    elif it.is_online():
        story.sync(it)


def expect_refusal(story, it, fault):
    story.note(it, "sync, which must be refused")
    tip = story.host.tip()
    with it.linked(True):
        expect(it.ws.command("sync", check=False).returncode, fault)
    expect(story.is_stranded(it) or tip == story.host.tip(), fault)


def switch(story, it):
    story.note(it, "go offline" if it.is_online() else "go online")
    it.set_online(not it.is_online())


def die(story, it):
    story.note(it, "be killed in a sync")
    with it.ws.control() as control:
        control.send("Sync")
        time.sleep(story.random.uniform(0, 0.15))
        it.ws.kill()
    it.start()


def unmount(story, it):
    story.note(it, "unmount while offline, and start")
    with it.alone():
        is_ahead = it.has_remote and it.ws.status()["remote"]["ahead"]
        done = it.stop()
        expect(done.returncode or not is_ahead, f"the last push failed, but: {done.stdout}")
        it.start()


@cache
def libfaketime():
    if not shutil.which("faketime"):
        raise Impossible("faketime is not installed")
    return execute("faketime", "now", "printenv", "LD_PRELOAD").stdout.strip()


def set_clock(story, it):
    offset = story.random.choice(["-400d", "-2h", "+2h", "+400d"])
    story.note(it, f"start with the clock at {offset}")
    it.stop()
    it.clock = {"LD_PRELOAD": libfaketime(), "FAKETIME": offset, "DONT_FAKE_MONOTONIC": "1"}
    it.start()


def remove_remote(story, it):
    """The machine's next sync adds it again."""
    if it.has_remote:
        story.note(it, "remote remove")
        it.ws.command("remote", "remove")
        it.has_remote = False


def save_the_branch(story, it):
    """What only the branch has, from a plain clone, would be lost with it."""
    if story.host.known.difference(*(machine.known for machine in story.machines)):
        story.sync(it)


def reset_branch(story, tip=None, known=()):
    story.steps.append(f"the branch is {f'rewound to {tip[:7]}' if tip else 'deleted'}")
    story.host.reset(tip, known)
    story.oracle.was_rewound = True


def rewind(story, it):
    if story.host.tips:
        save_the_branch(story, it)
        reset_branch(story, *story.random.choice(story.host.tips))


def delete_branch(story, it):
    if not story.is_sealed:
        save_the_branch(story, it)
        reset_branch(story)
        return
    # The first to push picks the key, so that must be a machine that has the newest.
    with story.silence():
        story.sync(it)
        reset_branch(story)
        story.sync(it)


def redact(story, it):
    reviews.redact(story, it)
    if it.secrets and story.random.random() < 0.5:
        delete_branch(story, it)


def migrate(story, it):
    with story.silence():
        story.sync(it)
        story.note(it, "migrate to a new master key")
        it.migrate()
        story.is_sealed = True
        expect_refusal(story, it, "it syncs with a branch that is plain or has the old key")
        reset_branch(story)
        story.host.tips.clear()
        story.sync(it)


def join(story, old):
    """A new clone takes the place of a machine."""
    if old.secrets:
        # A redaction is only promised to hold on its own machine.
        return
    is_mirror_first = story.has_mirror and story.random.random() < 0.5
    if is_mirror_first:
        # Before it has a remote, the clone cannot tell the mirror's unpushed texts from its own.
        for it in story.machines:
            if it.name == story.publisher and it is not old:
                story.sync(it)
    files = story.sync(old)
    old.stop()
    it = story.machines[story.machines.index(old)] = story.new_machine(old.name)
    story.note(it, f"a new clone joins, {'mirror' if is_mirror_first else 'remote'} first")
    it.has_mirror = is_mirror_first
    it.start()
    it.add_remote()
    if story.has_mirror and not is_mirror_first:
        it.stop()
        it.has_mirror = True
        it.start()
    for edit in story.hand_edits:
        mirrors.take(story, it, edit, files)
    story.sync(it)


def wipe(story, it):
    """`rm -rf` of all in the plain folder is held, until a person takes it back or confirms it."""
    if story.is_sealed:
        return
    with story.silence():
        files = story.sync(it)
        if len(files) < 2:
            return
        knew = frozenset(it.known)
        story.note(it, f"rm -rf of {sorted(files)}")
        wait_until("the plain files are written", lambda: it.plain_files() == files)
        execute("rm", "-rf", *it.ws.mount.iterdir())
        wait_until("the deletes are taken", lambda: not it.listing())
        if story.random.random() < 0.3:
            story.note(it, "restart")
            it.stop()
            it.start()
        with it.linked(True):
            it.settle()
        other = story.other_than(it)
        # The oracle knows of no delete yet, so this shows that the other keeps them.
        story.sync(other)
        warnings = "\n".join(it.ws.status()["warnings"])
        expect(all(way in warnings for way in WAYS_OUT), f"status only warns: {warnings}")
        if story.random.random() < 0.5:
            edits.as_agent(story, other)
        if story.random.random() < 0.5:
            story.note(it, "undo --deletes")
            it.ws.command("undo", "--deletes")
            expect(it.files() == files, f"it brought back {it.files()}, and not {files}")
            for text in files.values():
                story.record(it, Event(ids_of(lines_of(text))), knew)
        else:
            story.note(it, "sync --confirm-deletes")
            with it.linked(True):
                it.ws.command("sync", "--confirm-deletes")
            for text in files.values():
                story.record(it, change(text, None), knew)
            story.host.exchange(it)
        warnings = "\n".join(it.ws.status()["warnings"])
        expect(WAYS_OUT[0] not in warnings, f"status still warns: {warnings}")
