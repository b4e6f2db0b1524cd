"""The steps that only a person may take: to accept, reject, pin and redact."""

from ..run import expect
from .edits import pick, refused
from .events import Event, change
from .lines import ids_of, lines_of


def waiting(story, it):
    """The sides of one change that waits, by path. An agent's rename has two paths."""
    paths = [item["path"].removeprefix("/memories/") for item in it.ask("review")]
    if not paths:
        return {}
    sides = {path: it.ask("review", "show", path) for path in paths}
    ids = {p: ids_of(lines_of(f"{s['accepted']} {s['current']}")) for p, s in sides.items()}
    chosen = {story.random.choice(paths)}
    for _ in paths:
        chosen |= {path for path in paths if any(ids[path] & ids[other] for other in chosen)}
        # A verdict on a deleted file also covers the folder that has taken its name.
        chosen |= {path for path in paths if path.split("/")[0] in chosen}
    return {path: sides[path] for path in sorted(chosen)}


def accept(story, it):
    with it.alone():
        files = story.look(it)
        if not (sides := waiting(story, it)):
            return
        story.note(it, f"accept { ({path: files.get(path) for path in sides}) }")
        it.ws.command("review", "accept", *sides)
        for path in sides.keys() & files.keys():
            story.accepted |= lines_of(files[path])
            story.record(it, Event(ids_of(lines_of(files[path]))))


def reject(story, it):
    with it.alone():
        before = story.look(it)
        if not (sides := waiting(story, it)):
            return
        story.note(it, f"reject {list(sides)}")
        done = it.ws.command("review", "reject", *sides, check=False)
        after = it.files()
        story.steps[-1] += f", which leaves { ({path: after.get(path) for path in sides}) }"
        if done.returncode:
            # Only a file or a folder that is in the way may hinder it.
            expect(any(path.split("/")[0] == "d" for path in sides), done.stdout)
            refused(story)
        else:
            left = lines_of("".join(after.get(path, "") for path in sides))
            expect(left <= story.accepted, f"the reject left {left - story.accepted}")
        record_reject(story, it, {path: (before.get(path), after.get(path)) for path in sides})


def record_reject(story, it, texts):
    """It deletes a new memory, brings back a deleted one, and edits any other."""
    copies = []
    for path, (old, new) in texts.items():
        if old == new:
            continue
        had, has = ids_of(lines_of(old or "")), ids_of(lines_of(new or ""))
        if had & has:
            is_copy = bool(has - had)
            story.record(it, change(old, new, claim=path * is_copy, is_copy=is_copy))
            continue
        if old is not None:
            story.record(it, change(old, None))
        if new is not None:
            copies.append(change(None, new, claim=path, is_copy=True))
            story.events.join(had | has)
    for event in copies:
        story.record(it, event)


def pin(story, it):
    with it.alone():
        files = story.look(it)
        if not (path := pick(story, files)):
            return
        command = "unpin" if path in it.pins() else "pin"
        story.note(it, f"{command} {path}")
        it.ws.command(command, path)
        story.record(it, Event(ids_of(lines_of(files[path])), pin=command == "pin"))


def redact(story, it):
    """The machine may have the secret, have had it, or get it later."""
    written = [secret for secret, line in story.pen.secrets.items() if story.events.writes[line]]
    if not written:
        return
    with it.alone():
        here = lines_of("".join(story.look(it).values()))
        secret = story.random.choice(written)
        line = story.pen.secrets.pop(secret)
        story.note(it, f"redact {secret}")
        it.ws.command("redact", "--text", "-", "--yes", input=secret)
        it.secrets.add(secret)
        if line in here:
            # A reworded line beats its removal.
            story.record(it, Event(ids_of([line]), rewritten={line}))
        else:
            story.awaited[line] = frozenset(it.known)
            if story.has_review and line in story.accepted:
                # The accepted text may still have it.
                story.record(it, Event(ids_of([line])))
