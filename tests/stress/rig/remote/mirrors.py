"""The steps in which the mirror is edited, committed to the project and pulled."""

from dataclasses import dataclass

from ..clone import BLOCK
from ..run import wait_until
from ..workspace import MIRROR
from .edits import describe, pick
from .events import change
from .lines import ids_of, lines_of


@dataclass
class HandEdit:
    path: str
    old: str
    new: str
    # What the committed mirror knew.
    knew: frozenset


def blocks(page):
    return {block[1]: block[2] for block in BLOCK.finditer(page)}


def with_block(page, path, old, new):
    tag = f'<memory path="/memories/{path}">\n'
    return page.replace(tag + old, tag + new)


def by_hand(story, it):
    with it.alone():
        files, page = story.look(it), it.mirror()
        # Against a change that waits for review, the saved line would win.
        same = {path: text for path, text in blocks(page).items() if files.get(path) == text}
        if not (path := pick(story, same)):
            return
        new = story.pen.revise(same[path])
        story.note(it, f"in the mirror, somebody {describe(path, same[path], new)}")
        it.save(it.ws.root / MIRROR, with_block(page, path, same[path], new))
        it.settle()
        story.record(it, change(same[path], new))


def take(story, it, edit, files):
    """Records what a hand edit in a commit may do on a machine that has these files."""
    event, here = change(edit.old, edit.new, is_hand_edit=True), lines_of("".join(files.values()))
    if event.written <= it.seen:
        # A change that arrives twice counts once.
        return
    event.removed &= here
    if any(story.events.writes[line] for line in event.written):
        # Another machine took it first. This one may write it anew, or wait for the remote.
        event.rewritten, event.written, event.removed = event.written, set(), set()
    if not event.ids <= ids_of(here):
        # It beats the delete, and only the block can give the rest of the text.
        event.rewritten |= lines_of(edit.new) - event.written
        event.claim, event.is_copy = edit.path, True
    story.record(it, event, edit.knew & it.known)


def pull(story, it):
    # Without a remote, every change in a commit is news.
    if not it.has_remote:
        story.sync(it)
    with it.alone():
        files = story.look(it)
        story.note(it, "pull the project")

        def is_pulled():
            story.host.git(it.ws.root, "restore", MIRROR, check=False)
            return not story.host.git(it.ws.root, "pull", "--ff-only", check=False).returncode

        # The daemon may write the mirror between the two.
        wait_until("the project is pulled", is_pulled)
        it.settle()
        while it.unpulled:
            take(story, it, it.unpulled.pop(0), files)
        story.look(it)


def commit(story, it):
    """The machine may be behind, so that its commit seems to undo what others did."""
    pull(story, it)
    with it.alone():
        story.look(it)
        story.note(it, f"commit the mirror, with {blocks(it.mirror())}")
        story.host.commit(it.ws.root)
    story.publisher, story.published, story.hand_edits = it.name, frozenset(it.known), []


def by_teammate(story, it):
    """Somebody without memmount commits a hand edit. This machine is the first to pull it."""
    host = story.host
    if not story.publisher:
        commit(story, it)
    host.git(host.teammate, "pull", "--ff-only")
    page = (host.teammate / MIRROR).read_text()
    # A machine that never had the text would have to take all of the block as news.
    had = set.intersection(*(machine.seen for machine in story.machines))
    known = {path: text for path, text in blocks(page).items() if lines_of(text) <= had}
    if not (path := pick(story, known)):
        return
    old, new = known[path], story.pen.revise(known[path], ("add", "replace"))
    story.steps.append(f"in a commit to the mirror, somebody {describe(path, old, new)}")
    (host.teammate / MIRROR).write_text(with_block(page, path, old, new))
    host.commit(host.teammate)
    edit = HandEdit(path, old, new, story.published)
    story.hand_edits.append(edit)
    for machine in story.machines:
        machine.unpulled.append(edit)
    pull(story, it)
