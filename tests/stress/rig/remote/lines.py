"""The texts of a story. Every line is unique, and names the memory that it was written into."""

import re
from itertools import count

LINE = re.compile(r"m\d+ (?:title|line \d+)")
SECRET = re.compile(r"plum-\d+-otter")
REDACTED = "[redacted]"


def lines_of(text):
    """A line is the same one with its secret and without it."""
    return set(LINE.findall(text))


def ids_of(lines):
    """The memories that these lines began in. Those that met at a path have several."""
    return {line.split()[0] for line in lines}


class Pen:
    def __init__(self, random, with_secrets):
        self.random, self.with_secrets, self.numbers = random, with_secrets, count(1)
        # The line that holds each secret.
        self.secrets = {}

    def line(self, memory):
        number = next(self.numbers)
        line = f"{memory} line {number}"
        if self.with_secrets and self.random.random() < 0.25:
            self.secrets[secret := f"plum-{number}-otter"] = line
            return f"{line} has {secret}.\n"
        return f"{line}.\n"

    def memory(self):
        memory = f"m{next(self.numbers)}"
        return f"{memory} title.\n{self.line(memory)}{self.line(memory)}"

    def revise(self, text, actions=("add", "add", "replace", "remove")):
        """Titles stay, so that a text always tells which memory it is."""
        rows, action = text.splitlines(keepends=True), self.random.choice(actions)
        fresh = self.line(min(ids_of(lines_of(text))))
        body = [row for row in rows if " line " in row]
        if action == "add" or not body:
            rows.insert(self.random.randint(1, len(rows)), fresh)
            return "".join(rows)
        old = self.random.choice(body)
        at = rows.index(old)
        # A line that two machines wrote anew may be there twice.
        rows = [row for row in rows if lines_of(row) != lines_of(old)]
        rows[at:at] = [fresh] * (action == "replace")
        return "".join(rows)
