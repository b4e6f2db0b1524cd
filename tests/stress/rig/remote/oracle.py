"""Which lines a machine must have and which it must lack, given the events that it knows."""

from collections import Counter

from .events import is_in_the_way
from .lines import LINE, ids_of, lines_of


class Oracle:
    def __init__(self, events):
        self.events = events
        # Only a branch that lost commits lets two machines join the same two memories.
        self.was_rewound = False

    def faults(self, files, known):
        found = Counter(line for text in files.values() for line in LINE.findall(text))
        for line, writes in self.events.writes.items():
            removals = self.events.removals[line]
            if line not in found:
                sure = [it for it in writes if it in known and line in it.written]
                if any(it.knew.issuperset(removals) for it in sure):
                    yield f"missing: {line}, of step {sure[-1].step}"
            elif not self.may_have_a_twin(line):
                binding = [it for it in removals if it in known and not self.is_lifted(it, line)]
                if binding:
                    yield f"back: {line}, gone in step {binding[0].step}"
                if found[line] > len(writes):
                    yield f"doubled: {line}"

    def is_lifted(self, removal, line):
        if any(it not in removal.knew for it in self.events.writes[line][1:]):
            return True
        if removal.is_delete:
            return bool(self.rivals(removal))
        # A tombstone has no text. So the version that beats it is whole, with the lines that only
        # the deleted version had lost.
        later = [it for it in self.events.of(removal.ids) if it.step > removal.step]
        deletes = [it for it in later if it.is_delete and line not in it.removed]
        return any(removal not in rival.knew for it in deletes for rival in self.rivals(it))

    def rivals(self, delete):
        """The events that a delete may lose to."""
        deletes = [it for it in self.events.of(delete.ids) if it.is_delete]
        # To bring the memory back against another delete is a merge too.
        chain = [delete]
        for link in chain:
            chain += [it for it in deletes if it.is_beside(link) and it not in chain]
        rivals = [it for link in chain for it in self.touches_beside(link)]
        return [it for it in rivals if delete not in it.knew] + self.meetings_beside(delete)

    def touches_beside(self, event):
        others = [it for it in self.events.of(event.ids) if not it.is_delete]
        return [it for it in others if it.is_beside(event)]

    def meetings_beside(self, delete):
        """The claims of others to the memory's path, if it was seen to be joined or set aside."""
        family = self.events.family(delete.ids)
        strangers = family if self.was_rewound and len(family) > 1 else family - delete.ids
        claims = [it for it in self.events.all if it.claim and delete not in it.knew]
        meetings = [it for it in claims if it.ids & strangers]
        if family & self.events.aside:
            paths = [it.claim for it in self.events.claims(family)]
            meetings += [it for it in claims if any(is_in_the_way(at, it.claim) for at in paths)]
        return meetings

    def may_have_a_twin(self, line):
        """A memory that was made again from its text can stand beside one that beat the delete."""
        copies = [it for it in self.events.writes[line] if it.is_copy]
        return any(self.touches_beside(it) or self.events.family(it.ids) - it.ids for it in copies)

    def pin_faults(self, files, pins):
        """For the end, when every event is known."""
        # The pin of a memory that an agent deleted or moved goes to the next one at its path.
        of_pinned = [it for pin in self.events.all if pin.pin for it in self.events.of(pin.ids)]
        for path, text in files.items():
            may_pass_on = any(it.is_delete or it.left == path for it in of_pinned)
            events = self.events.of(ids_of(lines_of(text)))
            pinned = [it for it in events if it.pin]
            unpinned = [it for it in events if it.pin is False]
            if not events or any(it.is_delete or it.is_copy or it.may_unpin for it in events):
                continue
            stands = any(all(it not in unpin.knew for unpin in unpinned) for it in pinned)
            if path in pins and not stands and not may_pass_on:
                yield f"pinned, though no pin stands: {path}"
            if path not in pins and any(it.knew.issuperset(unpinned) for it in pinned):
                yield f"lost its pin: {path}"
