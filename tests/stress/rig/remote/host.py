"""The git host, with the memories' branch and the project that every machine has cloned."""

import os

from ..clone import GIT_CONFIG
from ..run import execute, wait_until
from ..workspace import MIRROR

BRANCH = "memmount"


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.remote, self.project = folder / "memories.git", folder / "project.git"
        # A clone of the project, of somebody who has no memmount.
        self.teammate = folder / "teammate"
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"], "LC_ALL": "C"}
        (folder / ".gitconfig").write_text(GIT_CONFIG)
        # The events that are surely on the branch, and earlier tips with theirs.
        self.known, self.tips = set(), []
        for repository in self.remote, self.project:
            self.git(folder, "init", "--bare", repository)
        # A tip that the branch has left must stay, for a later rewind.
        self.git(self.remote, "config", "receive.autogc", "false")
        self.git(folder, "clone", self.project, self.teammate)
        (self.teammate / MIRROR).write_text("# The project\n")
        self.commit(self.teammate)

    def git(self, folder, *arguments, check=True):
        return execute("git", "-C", folder, *arguments, env=self.env, check=check)

    def commit(self, clone):
        self.git(clone, "add", MIRROR)
        self.git(clone, "commit", "--allow-empty", "--message", "Update the notes")
        self.git(clone, "push", "origin", "main")

    def tip(self):
        done = self.git(self.remote, "rev-parse", "--verify", "--quiet", BRANCH, check=False)
        return done.stdout.strip()

    def exchange(self, machine):
        """Notes a sync that has succeeded."""
        self.known |= machine.known
        machine.known |= self.known
        if (tip := self.tip()) and tip not in dict(self.tips):
            self.tips.append((tip, frozenset(self.known)))

    def reset(self, tip=None, known=()):
        """Without a tip, the branch is deleted."""
        ref = f"refs/heads/{BRANCH}"
        command = "update-ref", *((ref, tip) if tip else ("-d", ref))
        # A push may hold the lock.
        wait_until("it moves", lambda: not self.git(self.remote, *command, check=False).returncode)
        self.known = set(known)
