"""Actors that work on the same few files. Each is a generator that yields after every step."""

import time
from itertools import count

from .run import execute, expect
from .saves import Editor, sync_mirror
from .texts import WIDTH, describe, is_merge_with, is_whole, text

# Only ever replaced in one step, so readers on the mount must see these whole too.
ATOMIC = "a.md", "untracked.md"
# Also written in place, which readers on the mount can see under way, as on any disk.
FILES = (*ATOMIC, "b.md", "c.md")
TRACKED = "a.md", "b.md", "c.md"
# git removes this one and creates it again. If an agent creates it too, both texts are kept.
CHECKED_OUT = "c.md"
LINES = 140


def version(name, label):
    # git takes a file's size before it opens it, so a tracked one keeps its size.
    return text(label, LINES if name in TRACKED else None)


def expect_whole(name, found, where):
    parts, size = [found or ""], LINES * WIDTH
    if found and name == CHECKED_OUT:
        parts = [found[start : start + size] for start in range(0, len(found), size)]
    # A save to a stale mirror keeps the lines that only the other side has added.
    is_merged = name in ATOMIC and is_merge_with("mirror-", found or "")
    expect(
        is_merged or all(map(is_whole, parts)), f"torn read: {name} in {where} is {describe(found)}"
    )


def git(ws, *arguments, check=True):
    settings = "user.name=stress", "user.email=stress@example.com", "gc.auto=0"
    options = [part for setting in settings for part in ("-c", setting)]
    return execute("git", "-C", ws.mount, *options, *arguments, env=ws.env, check=check)


def prepare(ws):
    with ws.client() as client, ws.control() as control:
        for name in FILES:
            client.create(name, version(name, "first"))
        sync_mirror(control)
    git(ws, "init")


def agent(ws, random, me):
    client = ws.client()
    for n in count():
        name = random.choice(FILES)
        found, new = client.read(name), version(name, f"{me}-{n}")
        # git and vim take a file away before they write it.
        if found is not None or name in ATOMIC:
            expect_whole(name, found, "a view")
        if found is None or random.random() < 0.5:
            client.create(name, new)
        else:
            reply = client.attempt("str_replace", name, old_str=found, new_str=new)
            beaten = "did not appear" in reply["content"] or "does not exist" in reply["content"]
            expect(not reply["is_error"] or beaten, reply["content"])
        yield


def reader(ws, random, me):
    editor = Editor(ws.mount)
    while True:
        name = random.choice(ATOMIC)
        expect_whole(name, editor.read(name), "the mount")
        listed = {path.name for path in ws.mount.iterdir()}
        expect(listed >= set(ATOMIC), f"the folder lists only {listed}")
        time.sleep(0.001)
        yield


def renamer(ws, random, me):
    editor = Editor(ws.mount)
    for n in count():
        name = random.choice(FILES)
        editor.by_rename(name, version(name, f"{me}-{n}"))
        time.sleep(0.005)
        yield


def person(ws, random, me):
    """Edits and runs git in turns: two programs that write in place tear a file on any disk."""
    editor = Editor(ws.mount)
    for n in count():
        name = random.choice(FILES[len(ATOMIC) :])
        for turn in range(10):
            save = random.choice([editor.in_place, editor.with_backup])
            save(name, version(name, f"{me}-{n}-{turn}"))
        git(ws, "add", *TRACKED)
        git(ws, "commit", "--allow-empty", "--message", str(n))
        expect_whole(name, git(ws, "show", f"HEAD:{name}").stdout, "a commit")
        done = git(ws, "checkout", "HEAD", "--", CHECKED_OUT, check=False)
        expect(done.returncode == 0 or "File exists" in done.stdout, done.stdout)
        # Back to its usual size, for the next `git add`.
        editor.by_rename(CHECKED_OUT, version(CHECKED_OUT, f"{me}-{n}"))
        yield


def mirror(ws, random, me):
    editor = Editor(ws.root)
    for n in count():
        name = random.choice(ATOMIC)
        editor.in_mirror(name, version(name, f"{me}-{n}"))
        if random.random() < 0.5:
            ws.command("sync")
        time.sleep(0.05)
        yield


ACTORS = {
    "agent1": agent,
    "agent2": agent,
    "reader": reader,
    "renamer": renamer,
    "person": person,
    "mirror": mirror,
}
