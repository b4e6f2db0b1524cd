"""What was written and removed in any clone, and so what the memories must hold in the end.

Every line and every name is unique, and starts with the memory that it belongs to: `m3-17.md`
holds `m3 line 18.`. An edit knows only its view: the memory's name and lines as its author saw them.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count

KINDS = {"add": 8, "delete": 4, "replace": 4, "create": 2, "remove": 1, "rename": 1}
# Never removed, since taking out every block by hand only clears the section.
KEPT = "m0"


def memory_of(word):
    return word.replace("-", " ").split()[0]


@dataclass(eq=False)
class Edit:
    kind: str
    name: str
    lines: list
    # The line that goes, or that the new one follows.
    line: str = ""
    # A line, or a name.
    new: str = ""
    clone: str = ""
    by_hand: bool = False

    def __str__(self):
        return f"{self.kind} {self.name} {self.line} {self.new}".strip()

    def view(self):
        return {self.name, *self.lines}

    def in_place_of_line(self):
        return {"add": [self.line, self.new], "replace": [self.new], "delete": []}[self.kind]

    def written(self):
        return self.view() if self.kind == "create" else {self.new} - {""}

    def removed(self):
        gone = {"delete": {self.line}, "replace": {self.line}, "rename": {self.name}}
        return gone.get(self.kind, set())


class Ledger:
    def __init__(self, random):
        self.random, self.numbers = random, count()
        self.edits = defaultdict(list)
        # The lines that each memory ever had, from top to bottom.
        self.order = {}

    def new_line(self, memory):
        return f"{memory} line {next(self.numbers)}."

    def creation(self):
        memory = f"m{next(self.numbers)}"
        lines = [f"{memory} is the title.", *(self.new_line(memory) for _ in range(4))]
        return Edit("create", f"{memory}-0.md", lines)

    def choose(self, memories):
        """A random edit of these memories. Titles stay."""
        [kind] = self.random.choices(list(KINDS), KINDS.values())
        if kind == "create" or not memories:
            return self.creation()
        name = self.random.choice(sorted(memories))
        lines, memory = memories[name], memory_of(name)
        if kind == "rename":
            return Edit(kind, name, lines, new=f"{memory}-{next(self.numbers)}.md")
        if kind == "remove" and memory != KEPT:
            return Edit(kind, name, lines)
        if kind in ("delete", "replace") and lines[1:]:
            new = self.new_line(memory) if kind == "replace" else ""
            return Edit(kind, name, lines, self.random.choice(lines[1:]), new)
        return Edit("add", name, lines, self.random.choice(lines), self.new_line(memory))

    def record(self, edit):
        memory = memory_of(edit.name)
        self.edits[memory].append(edit)
        order = self.order.setdefault(memory, list(edit.lines))
        if edit.kind in ("add", "replace"):
            order.insert(order.index(edit.line) + 1, edit.new)

    def faults(self, memories):
        found = Counter(word for name, lines in memories.items() for word in [name, *lines])
        yield from (f"doubled: {word}" for word, times in found.items() if times > 1)
        for name, lines in memories.items():
            yield from (f"in {name}: {it}" for it in lines if memory_of(it) != memory_of(name))
        for memory, edits in self.edits.items():
            here = {word for word in found if memory_of(word) == memory}
            needed, allowed = bounds(edits, self.order[memory], exists=bool(here))
            yield from (f"missing: {line}" for line in sorted(needed - here))
            yield from (f"back: {word}" for word in sorted(here - allowed))


def bounds(edits, order, exists):
    """The lines that a memory must have, and the lines and names that it may have."""
    written = set().union(*(edit.written() for edit in edits))
    left = written.difference(*(edit.removed() for edit in edits))
    removals = [edit for edit in edits if edit.kind == "remove"]
    needed = left.difference(*(edit.view() for edit in removals))
    allowed = set(needed)
    for removal in removals:
        earlier = [edit for edit in edits[: edits.index(removal)] if edit.clone == removal.clone]
        known = removal.view().union(*(edit.removed() for edit in earlier))
        # New lines or a new name outweigh it. The memory stays as their author has it, with what
        # that clone took from the other.
        views = [edit.view() for edit in edits if edit.new and edit.new not in known]
        if views:
            allowed.update(known, *views)
        if views and exists and len(removals) == 1:
            needed |= left.intersection(*views)
    return needed.intersection(order) - overruled(edits, order), allowed


def overruled(edits, order):
    """The lines that stood in place of one which a hand edit replaced too."""
    removals = Counter(line for edit in edits for line in edit.removed())
    lost = set()
    for edit in edits:
        if edit.by_hand and edit.kind in ("delete", "replace") and removals[edit.line] > 1:
            # Its place reaches to the next lines that the person saw and that nobody removed.
            marks = [n for n, line in enumerate(order) if line in edit.lines and not removals[line]]
            at = order.index(edit.line)
            end = min((n for n in marks if n > at), default=len(order))
            place = set(order[max(n for n in marks if n < at) + 1 : end]) - edit.view()
            own = {it.new for it in edits if it.by_hand and it.clone == edit.clone}
            if own & (place | edit.view()):
                lost |= place - {edit.new}
    return lost
