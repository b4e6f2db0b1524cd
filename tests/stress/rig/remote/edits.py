"""The steps in which an agent or a person changes a memory."""

import hashlib
import shutil

from ..run import expect, wait_until
from .events import Event, change
from .host import BRANCH
from .lines import ids_of, lines_of

# Few, so that machines meet. `d` is a file and a folder.
NAMES = "a.md", "b.md", "c.md", "g.md", "d", "d/e.md", "d/f.md"


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def describe(path, old, new):
    if new is None:
        return f"deletes {path} with {old.splitlines()}"
    return f"makes {path} {new.splitlines()}" + (f" from {old.splitlines()}" if old else "")


def pick(story, files):
    """A memory that has a line, if there is one."""
    paths = sorted(path for path, text in files.items() if lines_of(text))
    return story.random.choice(paths) if paths else None


def plan(story, files):
    """A path, its text and its next text. None stands for no memory."""
    path, free = pick(story, files), [name for name in NAMES if name not in files]
    if free and (not path or story.random.random() < 1 / (len(files) + 1)):
        return story.random.choice(free), None, story.pen.memory()
    if story.random.random() < 0.2:
        return path, files[path], None
    return path, files[path], story.pen.revise(files[path])


def refused(story):
    story.steps[-1] += "  -> refused"


def as_agent(story, it):
    """Races with the daemon's syncs. The guard makes sure that it replaces what it saw."""
    path, old, new = plan(story, story.look(it))
    story.note(it, f"an agent {describe(path, old, new)}")
    target = f"/memories/{path}"
    if old is None:
        # Under a name of its own first, since `create` would overwrite what has just arrived.
        draft = f"new-{len(story.steps)}.md"
        expect(not it.call("create", path=f"/memories/{draft}", file_text=new)["is_error"], draft)
        story.record(it, change(old, new, claim=draft))
        reply = it.call("rename", old_path=f"/memories/{draft}", new_path=target)
        event = Event(ids_of(lines_of(new)), claim=path)
    elif new is None:
        reply, event = it.call("delete", path=target, if_sha256=digest(old)), change(old, new)
    else:
        reply = it.call("create", path=target, file_text=new, if_sha256=digest(old))
        event = change(old, new)
    if reply["is_error"]:
        refused(story)
    else:
        story.record(it, event)


def as_person(story, it):
    with it.alone():
        path, old, new = plan(story, story.look(it))
        story.note(it, f"a person {describe(path, old, new)}")
        if new is None:
            it.ws.command("rm", path)
        elif old:
            it.ws.command("write", path, "--base", f"{digest(old)}:{len(old)}", input=new)
        elif it.ws.command("write", path, input=new, check=False).returncode:
            # A file or a folder is in the way.
            refused(story)
            return
        story.record(it, event := change(old, new, claim="" if old else path))
        story.accepted |= event.written


def rename(story, it):
    with it.alone():
        files = story.look(it)
        if not (path := pick(story, files)):
            return
        to, by_person = story.random.choice(NAMES), story.random.random() < 0.5
        story.note(it, f"{'a person' if by_person else 'an agent'} renames {path} to {to}")
        if by_person:
            failed = it.ws.command("mv", path, to, check=False).returncode
        else:
            paths = {"old_path": f"/memories/{path}", "new_path": f"/memories/{to}"}
            failed = it.call("rename", **paths)["is_error"]
        if failed:
            refused(story)
        else:
            may_unpin = not by_person and any(event.claim == to for event in story.events.all)
            ids, left = ids_of(lines_of(files[path])), "" if by_person else path
            story.record(it, Event(ids, claim=to, may_unpin=may_unpin, left=left))


def in_plain_file(story, it):
    if it.is_sealed:
        return
    with it.alone():
        files = story.look(it)
        if not (path := pick(story, files)):
            return
        new = story.pen.revise(files[path])
        story.note(it, f"in the plain files, somebody {describe(path, files[path], new)}")
        wait_until("the plain files are written", lambda: it.plain_files() == files)
        it.save(it.ws.mount / path, new)
        wait_until("the edit is taken", lambda: it.files().get(path) == new)
        story.record(it, change(files[path], new))


def in_plain_clone(story, _):
    host, clone = story.host, story.host.folder / "plain"
    if story.is_sealed or not host.tip():
        return
    shutil.rmtree(clone, ignore_errors=True)
    host.git(host.folder, "clone", "--branch", BRANCH, host.remote, clone)
    # Earlier releases keep the texts at the top.
    top = clone / "memories" if (clone / "memories").is_dir() else clone
    found = {str(file.relative_to(top)): file for file in top.rglob("*") if file.is_file()}
    files = {path: file.read_text() for path, file in found.items() if not path.startswith(".")}
    if not pick(story, files):
        return
    story.read(host, files)
    path, old, new = plan(story, files)
    file = top / path
    if file.is_dir() or file.parent.is_file():
        return
    story.steps.append(f"in a plain clone, somebody {describe(path, old, new)}")
    if new is None:
        file.unlink()
    else:
        file.parent.mkdir(exist_ok=True)
        file.write_text(new)
    host.git(clone, "add", "--all")
    host.git(clone, "commit", "--message", "Edit a memory")
    # A daemon may have pushed first.
    if host.git(clone, "push", check=False).returncode:
        refused(story)
    else:
        story.record(host, change(old, new, claim="" if old else path))
