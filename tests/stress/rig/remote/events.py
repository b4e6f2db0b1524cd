"""What was done to the memories, and what each deed surely knew of.

Daemons sync by themselves, so a machine may know more than the story can prove. The proofs are a
`sync` that succeeded, and what the machine's files show.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .lines import ids_of, lines_of

ASIDE = re.compile(r"\.conflict-\d+")


@dataclass(eq=False)
class Event:
    ids: set
    knew: frozenset = frozenset()
    written: set = field(default_factory=set)
    # Lines that it may have written anew.
    rewritten: set = field(default_factory=set)
    removed: set = field(default_factory=set)
    # The path that it gave to the memory.
    claim: str = ""
    is_delete: bool = False
    # It may have made the memory again from a text, and so as another memory.
    is_copy: bool = False
    # A commit brings it, also to a machine that knows nothing of the one that took it first.
    is_hand_edit: bool = False
    pin: bool | None = None
    # An agent moved it to a path whose accepted text may still wait there, with a pin of its own.
    may_unpin: bool = False
    # The path that an agent moved it from, where its accepted text and pin may still wait.
    left: str = ""
    step: int = 0

    def is_beside(self, other):
        """Whether neither is proved to have known of the other."""
        return self is not other and self not in other.knew and other not in self.knew


def change(old, new, **more):
    """The event that turns one text of a memory into another. None stands for no memory."""
    before, after = lines_of(old or ""), lines_of(new or "")
    ids, is_delete = ids_of(before | after), new is None
    return Event(ids, written=after - before, removed=before - after, is_delete=is_delete, **more)


def is_in_the_way(file, path):
    return path.startswith(f"{ASIDE.sub('', file)}/")


class Events:
    def __init__(self):
        self.all = []
        # For each id, those that were ever seen in one file with it.
        self.kin = {}
        # The ids that were ever seen set aside.
        self.aside = set()
        self.writes, self.removals = defaultdict(list), defaultdict(list)

    def add(self, event):
        self.all.append(event)
        for line in event.written | event.rewritten:
            self.writes[line].append(event)
        for line in event.removed:
            self.removals[line].append(event)

    def family(self, ids):
        return set().union(*(self.kin.get(it, {it}) for it in ids))

    def of(self, ids):
        family = self.family(ids)
        return [event for event in self.all if event.ids & family]

    def claims(self, ids):
        return [event for event in self.of(ids) if event.claim]

    def join(self, ids):
        family = self.family(ids)
        self.kin |= dict.fromkeys(family, family)

    def have_met(self, ids):
        """Whether a chain of shared paths leads from each of these memories to the others."""
        paths = {it: {ASIDE.sub("", event.claim) for event in self.claims({it})} for it in ids}
        reached = set(sorted(ids)[:1])
        for _ in ids:
            shared = set().union(*(paths[it] for it in reached))
            reached |= {it for it in ids if paths[it] & shared}
        return reached == ids

    def shown_by(self, path, text, seen):
        """The events that a machine must know to have this file. `seen` is all that it has had."""
        lines = lines_of(text)
        ids = ids_of(lines)
        events = self.of(ids)
        if any(event.is_copy or event.is_hand_edit for event in events):
            return set()
        causes = [self.writes[line] for line in lines]
        causes.append([event for event in events if event.claim == path])
        if not any(event.is_delete for event in events):
            causes += [self.removals[line] for line in seen - lines if ids_of([line]) <= ids]
        proved = {found[0] for found in causes if len(found) == 1 and found[0].ids & ids}
        return proved | {it for event in proved for it in event.knew if it.ids & event.ids}
