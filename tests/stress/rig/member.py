"""What a member of a team does in a clone, at random. A git command that refuses is fine."""

import time
from contextlib import contextmanager
from itertools import count

from .run import expect

STEPS = {
    "agent": 20, "hand": 12, "commit": 14, "branch": 4, "checkout": 9, "stash": 4, "pop": 4,
    "merge": 4, "squash": 2, "rebase": 4, "push": 9, "pull": 10, "discard": 1, "stop": 2,
}  # fmt: skip
PULLS = ["--no-rebase"], ["--rebase"], ["--rebase", "--autostash"], ["--no-rebase", "--autostash"]
STOP_AT_END = "sequence.editor=echo break >>"
REBASING = "rebase-merge", "rebase-apply"


class Member:
    def __init__(self, clone, ledger, random):
        self.clone, self.git, self.ledger, self.random = clone, clone.git, ledger, random
        self.numbers = count()
        # Faults that the run can go on after.
        self.faults = []
        # The stashes that hold nothing which the store lacks.
        self.spare = set()

    def chance(self, share):
        return self.random.random() < share

    def step(self):
        if not self.clone.is_running and self.chance(0.25):
            self.clone.start()
        [step] = self.random.choices(list(STEPS), STEPS.values())
        getattr(self, step)()
        if self.clone.is_running and self.chance(0.25):
            self.clone.sync()
        else:
            self.pause()

    def pause(self):
        if self.chance(0.3):
            self.clone.note("waits")
            time.sleep(self.random.uniform(0.04, 0.12))

    @contextmanager
    def looking(self, commit=False):
        """Checks that no memory changes, but not always: the check itself syncs."""
        if not (self.chance(0.5) and self.clone.is_running):
            yield False
            return
        is_written = self.clone.sync()
        if commit:
            self.commit()
            self.clone.sync()
        before = self.clone.memories()
        yield is_written
        self.clone.sync()
        after = self.clone.memories()
        changed = [(before.get(name), after.get(name)) for name in before | after]
        changed = [pair for pair in changed if pair[0] != pair[1]]
        expect(not changed, f"looking changed a memory: {changed}")

    def agent(self):
        if self.clone.is_running and (edit := self.clone.edit_as_agent(self.ledger.choose)):
            self.ledger.record(edit)

    def hand(self):
        self.ledger.record(self.clone.edit_by_hand(self.ledger.choose))
        # Unseen, an edit back to HEAD's text leaves the very traces of `git restore`.
        if self.clone.is_clean():
            if not self.clone.is_running:
                self.clone.start()
            self.clone.sync()

    def label(self):
        return f"{self.clone.name}{next(self.numbers)}"

    def commit(self):
        amend = ["--amend"] * (self.chance(0.15) and bool(self.clone.ask("rev-parse", "HEAD^")))
        if self.git("commit", *amend, "-am", self.label()) and not self.clone.branch():
            self.branch()

    def branch(self):
        self.git("checkout", "-b", self.label())

    def other_branch(self):
        return self.random.choice(self.clone.refs("refs/heads", "refs/remotes"))

    def checkout(self):
        other = self.other_branch()
        targets = "main", "main", other, other.removeprefix("origin/"), "HEAD~1", "main~2"
        with self.looking(commit=self.chance(0.7)):
            self.git("checkout", self.random.choice(targets))

    def stash(self):
        with self.looking() as is_written:
            name = self.label()
            if self.git("stash", "push", "-m", name) and is_written:
                self.spare.add(name)

    def pop(self):
        if newest := self.clone.ask("stash", "list", "-1"):
            if newest.split()[-1] in self.spare and self.chance(0.3):
                self.git("stash", "drop")
            else:
                self.git("stash", "pop")
                self.finish()

    def merge(self):
        if self.clone.branch():
            stop = ["--no-commit", "--no-ff"] * self.chance(0.3)
            self.git("merge", *stop, self.other_branch())
            self.finish(abort=self.chance(0.4))

    def squash(self):
        if not self.clone.branch() or not self.git("diff", "--cached", "--quiet"):
            return
        self.git("merge", "--squash", self.other_branch())
        self.pause()
        if self.chance(0.3):
            self.git("reset", "--merge")
        elif self.clone.has_conflict():
            self.resolve()
        self.git("commit", "-m", self.label())

    def rebase(self):
        if not self.clone.branch():
            return
        onto = self.other_branch()
        if self.chance(0.4):
            with self.looking(commit=True):
                self.git("-c", STOP_AT_END, "rebase", "--interactive", onto)
                self.finish(abort=True)
        else:
            self.git("rebase", *["--autostash"] * self.chance(0.5), onto)
            self.finish(abort=self.chance(0.3))

    def push(self):
        if branch := self.clone.branch():
            self.git("push", "origin", branch)

    def pull(self):
        self.git("fetch")
        if branch := self.clone.branch():
            source = self.random.choice([branch, "main"])
            self.git("pull", *self.random.choice(PULLS), "origin", source)
            self.finish(abort=self.chance(0.3))

    def discard(self):
        # A hand edit that no round has seen would be gone.
        if self.clone.is_running and self.clone.sync():
            self.git(*self.random.choice([("reset", "--hard"), ("checkout", "--", ".")]))

    def stop(self):
        if self.clone.is_running:
            self.clone.stop()

    def resolve(self):
        if not self.clone.keep_both_sides():
            self.faults.append(f"needless conflict: before step {len(self.clone.steps) - 1}")

    def finish(self, abort=False):
        """Ends the merge, the rebase or the pop that git has stopped in."""
        for _ in range(50):
            is_rebasing, has_conflict = self.clone.is_in(*REBASING), self.clone.has_conflict()
            if not (is_rebasing or has_conflict or self.clone.is_in("MERGE_HEAD")):
                return
            self.pause()
            if is_rebasing or self.clone.is_in("MERGE_HEAD"):
                if has_conflict and not abort:
                    self.resolve()
                way = "--abort" if abort else "--continue"
                self.git("rebase" if is_rebasing else "merge", way)
            else:
                self.resolve()
                self.git("reset")
                self.git("stash", "drop")
        expect(False, "git cannot finish")
