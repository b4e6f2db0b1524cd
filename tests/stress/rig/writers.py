"""Writers that count what was acknowledged, so that a store can be audited after a crash.

A writer's saves are numbered. All up to its count must be there, and the next may be.
"""

import errno
import json
import time
from contextlib import ExitStack, contextmanager

from .process import Worker, shared_numbers
from .run import expect, wait_until
from .saves import Editor, sync_mirror
from .texts import describe, text

# Each of these replaces a file of its own.
REPLACERS = "tool", "mirror", "in_place", "by_rename", "with_backup"
# These add lines to one file, so their changes are merged.
APPENDERS = "insert", "append"
WITHOUT_FUSE = "tool", "mirror", "insert"
LOG = "log.md"
DAEMON_GONE = errno.ENOTCONN, errno.ECONNABORTED, errno.ECONNRESET, errno.EPIPE


class Lost(AssertionError):
    """An acknowledged write is not there."""


class Writers:
    def __init__(self, ws, fsync=False):
        self.ws, self.fsync = ws, fsync
        self.names = REPLACERS + APPENDERS if ws.fuse else WITHOUT_FUSE
        self.counts = {name: shared_numbers(1) for name in self.names}
        with ws.client() as client, ws.control() as control:
            client.create(LOG, "start\n")
            for name in self.names:
                if name in REPLACERS:
                    client.create(f"{name}.md", text(f"{name}-0"))
            sync_mirror(control)

    def total(self):
        return sum(count[0] for count in self.counts.values())

    @contextmanager
    def running(self, random):
        """Runs some of the writers until the block ends the daemon. None may hang then."""
        # In a crowd, one door's syncs and commits would cover for another's.
        count = random.choice([1, 2, len(self.names), len(self.names)])
        names = random.sample(self.names, count)
        before = {name: self.counts[name][0] for name in names}

        def are_writing():
            expect(all(worker.is_running() for worker in workers), "a writer has failed")
            return all(self.counts[name][0] > before[name] for name in names)

        with ExitStack() as stack:
            workers = [stack.enter_context(Worker(name, self.write, name)) for name in names]
            wait_until("all are writing", are_writing)
            yield
            for worker in workers:
                worker.finish()

    def write(self, name):
        count, client, control = self.counts[name], self.ws.client(), self.ws.control()
        in_mount = name not in WITHOUT_FUSE
        editor = Editor(self.ws.mount if in_mount else self.ws.root, self.fsync)
        try:
            while True:
                label = f"{name}-{count[0] + 1}"
                if name == "tool":
                    client.create("tool.md", text(label))
                elif name == "insert":
                    client.do("insert", LOG, insert_line=0, insert_text=label)
                elif name == "append":
                    editor.append(LOG, label + "\n")
                elif name == "mirror":
                    # Saved is enough: a daemon that has not read it yet must do so at its start.
                    editor.in_mirror("mirror.md", text(label))
                else:
                    getattr(editor, name)(f"{name}.md", text(label))
                count[0] += 1
                if name == "mirror":
                    sync_mirror(control)
                    time.sleep(0.005)
        except ConnectionError:
            pass
        except OSError as error:
            # The kernel answers EIO for a request that a kill meets halfway. Our own is logged.
            is_cut_off = error.errno == errno.EIO and " ERROR " not in self.ws.log()
            if error.errno not in DAEMON_GONE and not is_cut_off:
                raise

    def audit(self):
        with self.ws.client() as client:
            for name in self.names:
                file = f"{name}.md" if name in REPLACERS else LOG
                found = client.read(file)
                if self.ws.fuse and found is not None:
                    seen = (self.ws.mount / file).read_text()
                    expect(seen == found, f"the mount and the tool disagree on {file}")
                if found is None and name == "with_backup":
                    # Stalled for a second between two steps, as could happen on any disk.
                    found = client.read(f"{file}~")
                self.counts[name][0] = self.landed(name, found)

    def audit_history(self):
        """What a later save replaced must be there too."""
        for name in set(self.names) & set(REPLACERS):
            saves = self.counts[name][0]
            listing = self.ws.command("history", f"{name}.md", "--json", "-n", str(10 * saves + 10))
            history = json.loads(listing.stdout)
            expect(len(history) > saves, f"{name} saved {saves} times, in {len(history)} versions")

    def landed(self, name, found):
        """How many of this writer's saves `found` shows."""
        acknowledged = self.counts[name][0]
        lines = sorted(line for line in (found or "").split("\n") if line.startswith(f"{name}-"))
        for count in acknowledged, acknowledged + 1:
            if name in REPLACERS and found == text(f"{name}-{count}"):
                return count
            if name in APPENDERS and lines == sorted(f"{name}-{n + 1}" for n in range(count)):
                return count
        shown = describe(found) if name in REPLACERS else f"{len(lines)} of its lines"
        raise Lost(f"{name} had {acknowledged} saves acknowledged, but its file is {shown}")
