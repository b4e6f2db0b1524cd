"""The state of one seed's story, and the checks that hold whenever a machine is looked at."""

from contextlib import ExitStack, contextmanager
from random import Random

from ..run import expect, temporary_folder
from ..workspace import workspace
from .events import ASIDE, Event, Events
from .host import Host
from .lines import REDACTED, SECRET, Pen, ids_of, lines_of
from .machine import Machine
from .oracle import Oracle


class Story:
    def __init__(self, seed, steps, stack, kinds, is_sealed):
        self.random, self.steps, self.stack = Random(seed), steps, stack
        self.has_mirror, self.has_review = "mirror" in kinds, "review" in kinds
        self.is_sealed = is_sealed
        self.pen, self.events = Pen(self.random, "redact" in kinds), Events()
        self.oracle = Oracle(self.events)
        self.host = Host(stack.enter_context(temporary_folder()))
        self.machines = []
        # The lines that a person wrote or accepted.
        self.accepted = set()
        # Redacted lines that the redacting machine did not have, with what it knew then.
        self.awaited = {}
        # Who last committed the mirror, what that machine knew, and the hand edits since.
        self.publisher, self.published, self.hand_edits = None, frozenset(), []

    def new_machine(self, name):
        ws = self.stack.enter_context(workspace("disk", fuse=False))
        return Machine(name, ws, self.host, is_sealed=self.is_sealed, has_review=self.has_review)

    def note(self, it, step):
        self.steps.append(f"{it.name}: {step}")

    def record(self, it, event, knew=None):
        """`it` is the machine or the host that has the event from now on."""
        event.knew, event.step = frozenset(it.known if knew is None else knew), len(self.steps)
        self.events.add(event)
        it.known.add(event)

    def read(self, it, files, seen=frozenset()):
        """Learns what these files prove, of the machine or the host that has them."""
        for path, text in files.items():
            ids = ids_of(lines_of(text))
            expect(self.events.have_met(ids), f"{path} joins memories that never met: {files}")
            self.events.join(ids)
            if ASIDE.search(path):
                self.events.aside |= ids
            for line in lines_of("".join(row for row in text.split("\n") if REDACTED in row)):
                if line in self.awaited:
                    late = Event(ids, rewritten={line})
                    self.record(it, late, self.awaited.pop(line))
            it.known |= self.events.shown_by(path, text, seen)

    def look(self, it):
        """Checks a machine, and returns its files."""
        files = it.files()
        self.read(it, files, it.seen)
        texts = "".join(files.values())
        it.seen |= lines_of(texts)
        faults = list(self.oracle.faults(files, it.known))
        pages = {"brief": it.call("brief")["content"], "mirror": it.mirror() * it.has_mirror}
        for name, page in pages.items() if self.has_review else ():
            faults += [f"unaccepted in the {name}: {x}" for x in lines_of(page) - self.accepted]
        for name, page in {"memories": texts, "brief": pages["brief"]}.items():
            faults += [f"redacted, but in the {name}: {x}" for x in leaks(page, it.secrets)]
        expect(not faults, f"on {it.name}: {'; '.join(faults)}\n    it has {files}")
        return files

    def is_stranded(self, it):
        return self.is_sealed and not it.is_sealed

    def sync(self, it):
        """Does all that it takes for the machine to sync, also if it is offline."""
        if self.is_stranded(it):
            self.note(it, "migrate, as the others have")
            it.migrate()
        with it.linked(True):
            self.note(it, "sync" if it.has_remote else "remote add")
            if not it.has_remote:
                it.add_remote()
            elif (done := it.ws.command("sync", check=False)).returncode:
                # Another daemon's push can get in the way once.
                self.steps[-1] += f"  -> again, after: {done.stdout.strip()}"
                it.ws.command("sync")
        self.host.exchange(it)
        return self.look(it)

    @contextmanager
    def silence(self):
        """No daemon syncs by itself meanwhile."""
        with ExitStack() as stack:
            for it in self.machines:
                stack.enter_context(it.alone())
            yield

    def other_than(self, it):
        return self.random.choice([other for other in self.machines if other is not it])


def leaks(page, secrets):
    return secrets.intersection(SECRET.findall(page))
