"""One clone of a project, with the daemon that mirrors its memories, and the ways to edit them."""

import hashlib
import re
from contextlib import suppress

from .ledger import memory_of
from .run import execute, expect
from .workspace import MIRROR

BLOCK = re.compile(r'(?s)<memory path="/memories/([^"]+)">\n(.*?)\n</memory>\n')
LINE = re.compile(r"(?m)^m\d+ .*$")
MARKERS = "<<<<<<<", "=======", ">>>>>>>"
GIT_CONFIG = """
[user]
name = stress
email = stress@example.com
[core]
editor = true
[init]
defaultBranch = main
[maintenance]
auto = false
"""


def text(lines):
    return "".join(f"{line}\n" for line in lines)


class Clone:
    def __init__(self, name, ws, steps):
        self.name, self.ws, self.steps = name, ws, steps
        self.file = ws.root / MIRROR
        self.is_running = False
        (ws.home / ".gitconfig").write_text(GIT_CONFIG)

    def note(self, step):
        self.steps.append(f"{self.name}: {step}")

    def ask(self, *arguments):
        """What a git command prints that changes nothing, or nothing if it fails."""
        command = "git", "--no-optional-locks", "-C", self.ws.root, *arguments
        done = execute(*command, env=self.ws.env, check=False)
        return "" if done.returncode else done.stdout.strip()

    def git(self, *arguments):
        """Returns whether it succeeded."""
        done = execute("git", "-C", self.ws.root, *arguments, env=self.ws.env, check=False)
        said = re.search(r"(?m)^(error|fatal|CONFLICT).{,70}", done.stdout)
        outcome = f"  -> {said[0] if said else 'fails'}" if done.returncode else ""
        self.note(f"git {' '.join(arguments)}{outcome}")
        return done.returncode == 0

    def branch(self):
        return self.ask("branch", "--show-current")

    def refs(self, *folders):
        names = self.ask("for-each-ref", "--format=%(refname:short)", *folders).split()
        return [name for name in names if name != "origin"]

    def is_in(self, *operations):
        return any((self.ws.root / ".git" / name).exists() for name in operations)

    def is_clean(self):
        return not self.ask("status", "--porcelain")

    def start(self):
        self.note("start")
        self.ws.start()
        self.is_running = True

    def stop(self):
        self.note("stop")
        self.ws.stop()
        self.is_running = False

    def sync(self):
        """Returns whether the file shows the memories now."""
        self.note("sync")
        is_held = "not written" in self.ws.command("sync").stdout
        if is_held:
            self.steps[-1] += "  -> not written"
        return not is_held

    def memories(self):
        """As the plain files have them, which the daemon may be changing."""
        found = {}
        for path in self.ws.mount.glob("m*.md"):
            with suppress(FileNotFoundError):
                found[path.name] = path.read_text().splitlines()
        return found

    def edit_as_agent(self, choose):
        """Returns the edit, or None if the memory changed under it."""
        edit = choose(self.memories())
        seen = hashlib.sha256(text(edit.lines).encode()).hexdigest()
        with self.ws.client() as client:
            if edit.kind == "create":
                reply = client.attempt("create", edit.name, file_text=text(edit.lines))
            elif edit.kind == "remove":
                reply = client.attempt("delete", edit.name, if_sha256=seen)
            elif edit.kind == "rename":
                old, new = f"/memories/{edit.name}", f"/memories/{edit.new}"
                reply = client.ask({"command": "rename", "old_path": old, "new_path": new})
            else:
                old, new = text([edit.line]), text(edit.in_place_of_line())
                reply = client.attempt("str_replace", edit.name, old_str=old, new_str=new)
        self.note(f"agent: {edit}{'  -> refused' * reply['is_error']}")
        edit.clone = self.name
        return None if reply["is_error"] else edit

    def edit_by_hand(self, choose):
        """The daemon may write meanwhile, which makes this a stale buffer."""
        page = self.file.read_text()
        blocks = {block[1]: block for block in BLOCK.finditer(page)}
        edit = choose({name: block[2].splitlines() for name, block in blocks.items()})
        if edit.kind == "create":
            old = "<!-- memmount keeps"
            new = f'<memory path="/memories/{edit.name}">\n{text(edit.lines)}\n</memory>\n{old}'
        elif edit.kind == "remove":
            old, new = blocks[edit.name][0], ""
        elif edit.kind == "rename":
            old, new = edit.name, edit.new
        else:
            old, new = text([edit.line]), text(edit.in_place_of_line())
        expect(page.count(old) == 1, f"{MIRROR} has {old!r} {page.count(old)} times:\n{page}")
        self.save(page.replace(old, new))
        self.note(f"by hand: {edit}")
        edit.clone, edit.by_hand = self.name, True
        return edit

    def save(self, page):
        temporary = self.ws.home / MIRROR
        temporary.write_text(page)
        temporary.rename(self.file)

    def has_conflict(self):
        return bool(self.ask("ls-files", "--unmerged"))

    def keep_both_sides(self):
        """Resolves a conflict. Returns whether it was real, with a line that both sides changed."""
        stages = (self.ask("show", f":{stage}:{MIRROR}") for stage in "123")
        base, ours, theirs = (set(LINE.findall(page)) for page in stages)
        # A memory that one side removed is no conflict, and is left as git has it.
        shared = set(map(memory_of, ours)) & set(map(memory_of, theirs))
        unwanted, lines = {it for it in base - (ours & theirs) if memory_of(it) in shared}, []
        for line in self.file.read_text().splitlines():
            if not line.startswith(MARKERS) and line not in unwanted:
                lines.append(line)
                unwanted.update(LINE.findall(line))
        stamps = [line for line in lines if line.startswith("<!-- memmount keeps")]
        for stamp in stamps[1:]:
            lines.remove(stamp)
        self.save(text(lines))
        self.note("keeps both sides")
        self.git("add", MIRROR)
        return bool(base - ours - theirs)
