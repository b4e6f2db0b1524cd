"""Three machines on one git remote edit, go offline, are killed and sync, in random order.

They must end with the same bytes and then make no commit, and every line that nobody deleted must be there.
"""

import hashlib
import time
from contextlib import ExitStack
from random import Random

from .rig.run import execute, expect, say, temporary_folder
from .rig.seeds import play_seeds
from .rig.workspace import workspace

STEPS = 40
AT_ONCE = 3
# Few, so that machines meet. `d` is a file and a folder.
NAMES = "a.md", "b.md", "c.md", "d", "d/e.md", "d/f.md"


class Machine:
    def __init__(self, name, ws, remote, story):
        self.name, self.ws, self.remote, self.story = name, ws, remote, story
        self.link = ws.home / "remote.git"
        self.link.symlink_to(remote)
        ws.start()
        ws.command("remote", "add", self.link)

    def call(self, command, **fields):
        with self.ws.client() as client:
            return client.ask({"command": command, **fields})

    def files(self):
        """Each memory's text. One that a sync takes away meanwhile is left out."""
        with self.ws.control() as control:
            items = control.ask({"List": ""})["Ok"]
        paths = [item["path"] for item in items if item["body"] != "Folder"]
        views = {path: self.call("view", path=f"/memories/{path}") for path in paths}
        return {
            path: "\n".join(line.split("\t", 1)[1] for line in view["content"].split("\n")[1:])
            for path, view in views.items()
            if not view["is_error"] and "sha256" in view
        }

    def edit(self):
        """The guard makes sure that what counts as deleted is what the machine saw."""
        random, files = self.story.random, self.files()
        path = random.choice([*files, random.choice(NAMES)])
        old = files.get(path, "").splitlines(keepends=True)
        guard = {"if_sha256": hashlib.sha256("".join(old).encode()).hexdigest()}
        action = random.choice(["add", "add", "replace", "remove", "rename", "delete"])
        new, fresh = old.copy(), f"line {len(self.story.steps)} of {self.name}\n"
        if path not in files:
            # Under a name of its own first, since `create` would overwrite what has just arrived.
            draft = f"/memories/new-{len(self.story.steps)}.md"
            action, new, reply = "create", [fresh], self.call("create", path=draft, file_text=fresh)
            self.call("rename", old_path=draft, new_path=f"/memories/{path}")
        elif action == "rename":
            to = random.choice(NAMES)
            action += f" to {to}"
            reply = self.call("rename", old_path=f"/memories/{path}", new_path=f"/memories/{to}")
        elif action == "delete":
            new, reply = [], self.call("delete", path=f"/memories/{path}", **guard)
        else:
            at = random.randint(0, len(old))
            new[at : at + (action != "add")] = [] if action == "remove" else [fresh]
            reply = self.call("create", path=f"/memories/{path}", file_text="".join(new), **guard)
        if not reply["is_error"]:
            self.story.written |= set(new)
            self.story.deleted |= set(old) - set(new)
        return f"{action} {path}: {old} to {new}" + " (refused)" * reply["is_error"]

    def sync(self):
        done = self.ws.command("sync", check=False)
        expect(done.returncode == 0 or not self.link.exists(), done.stdout)
        return "sync"

    def switch(self):
        if self.link.exists():
            self.link.unlink()
            return "go offline"
        self.link.symlink_to(self.remote)
        return "go online"

    def die(self):
        with self.ws.control() as control:
            control.send("Sync")
            time.sleep(self.story.random.uniform(0, 0.15))
            self.ws.kill()
        self.ws.start()
        return "be killed in a sync"


class Story:
    def __init__(self, seed, steps):
        self.random, self.steps = Random(seed), steps
        self.written, self.deleted = set(), set()


def converge(machines, remote):
    for machine in machines * 2:
        machine.sync()
    tip = execute("git", "-C", remote, "rev-parse", "memmount").stdout
    for machine in machines:
        machine.sync()
    expect(tip == execute("git", "-C", remote, "rev-parse", "memmount").stdout, "commits go on")
    first, *others = (machine.files() for machine in machines)
    expect(all(other == first for other in others), f"they differ: {first} {others}")
    return first


def play(seed, steps):
    story, backend = Story(seed, steps), "encrypted" if seed % 4 == 0 else "disk"
    with ExitStack() as stack:
        remote = stack.enter_context(temporary_folder())
        execute("git", "init", "--bare", remote)
        machines = []
        for name in "xyz":
            ws = stack.enter_context(workspace(backend, fuse=False))
            (ws.home / "key").write_text("the same key on all three machines")
            machines.append(Machine(name, ws, remote, story))
        for _ in range(STEPS):
            it = story.random.choice(machines)
            (step,) = story.random.choices([it.edit, it.sync, it.switch, it.die], [12, 5, 1, 2])
            steps.append(f"{it.name}: {step()}")
        for machine in machines:
            if not machine.link.exists():
                machine.switch()
        files = converge(machines, remote)
        found = {line for text in files.values() for line in text.splitlines(keepends=True)}
        lost = story.written - story.deleted - found
        expect(not lost, f"lost {lost}; left are {files}")
        # A merge that never deleted anything would pass the rest.
        for path in list(files)[:1]:
            machines[0].call("delete", path=f"/memories/{path}")
            expect(path not in converge(machines, remote), f"{path} came back")


def main(run):
    say(f"{play_seeds(run, 'remote', play, (8, 500), AT_ONCE)} seeds of {STEPS} steps")
