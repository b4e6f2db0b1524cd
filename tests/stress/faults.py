"""On a full or failing disk a change fails clearly, the rest stays, and work resumes afterwards."""

import errno
import re

from .rig.disks import Faults, full, tmpfs
from .rig.run import MIB, expect, say, wait_until
from .rig.saves import Editor, sync_mirror
from .rig.texts import describe, text
from .rig.workspace import BACKENDS, MIRROR, workspace

DISK = 24 * MIB
# The journal may have room in its files after the disk has none, but never for this many.
MAX_SAVES = DISK // len(text("", 250))


class Trial:
    """Knows what each file must hold."""

    def __init__(self, ws, random):
        self.ws, self.random = ws, random
        self.files, self.saves, self.last = {}, 0, None

    def save(self, door):
        """Returns the errno or the tool's message, or None if the save was acknowledged."""
        self.saves += 1
        name, new = f"{door}-{self.random.randrange(4)}.md", text(f"save-{self.saves}", 250)
        self.last = name, new
        if door == "tool":
            with self.ws.client() as client:
                reply = client.attempt("create", name, file_text=new)
            if reply["is_error"]:
                return reply["content"]
        else:
            try:
                with Editor(self.ws.mount, fsync=True) as editor:
                    editor.in_place(name, new)
            except OSError as error:
                return errno.errorcode[error.errno]
        self.files[name] = new
        return None

    def save_until_refused(self, door, wanted):
        refusal = next(filter(None, (self.save(door) for _ in range(MAX_SAVES))), "no refusal")
        expect(re.search(wanted, refusal), f"the {door} should say {wanted}: {refusal}")

    def accept_if_made(self):
        """After a failed sync, as on any disk, the change may be there or not."""
        name, new = self.last
        with self.ws.client() as client:
            if client.read(name) == new:
                self.files[name] = new

    def audit(self, when):
        with self.ws.client() as client:
            for name in (f"{door}-{n}.md" for door in ("tool", "mount") for n in range(4)):
                path, wanted = self.ws.mount / name, self.files.get(name)
                for found in client.read(name), path.read_text() if path.exists() else None:
                    failure = f"{when}, {name} is {describe(found)}, not {describe(wanted)}"
                    expect(found == wanted, failure)

    def resume(self):
        for door in self.random.sample(["tool", "mount"], 2):
            refusal = self.save(door)
            expect(refusal is None, f"the fault is over, but the {door} says: {refusal}")
        with self.ws.control() as control:
            sync_mirror(control)
        page = (self.ws.root / MIRROR).read_text()
        expect(all(text in page for text in self.files.values()), "the mirror stays behind")
        wait_until("the mirror is well", lambda: self.ws.status()["mirror"]["state"] == "ok")

    def go_through(self, fault, refusals, env, in_doubt=False):
        self.resume()
        with fault:
            for door in self.random.sample(["tool", "mount"], 2):
                self.save_until_refused(door, refusals[door])
                if in_doubt:
                    self.accept_if_made()
                self.audit("during the fault")
        self.resume()
        self.audit("after the fault")
        self.random.choice([self.ws.kill, self.ws.stop])()
        self.ws.start(**env)
        self.audit("after a restart")
        self.ws.check()


def main(run):
    rounds = run.size(1, 20)
    no_room, broken = (
        {"tool": "full", "mount": "ENOSPC"},
        {"tool": "check its disk", "mount": "EIO"},
    )
    for backend in BACKENDS:
        with tmpfs(DISK) as disk, workspace(backend, "--mirror", MIRROR, root=disk) as ws:
            faults, trial = Faults(ws.home), Trial(ws, run.random)
            ws.start(**faults.env)
            for _ in range(rounds):
                trial.go_through(full(disk), no_room, faults.env)
                trial.go_through(faults.on("fail-writes"), broken, faults.env)
                trial.go_through(faults.on("fail-syncs"), broken, faults.env, in_doubt=True)
            ws.stop()
        say(f"{backend}: {rounds} each of a full disk, failing writes and failing syncs")
