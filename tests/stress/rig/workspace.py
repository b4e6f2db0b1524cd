"""A workspace with its own HOME, and its daemon as a child process."""

import json
import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from .client import Client
from .process import children, has_ended, ticks
from .run import HANG, execute, expect, temporary_folder, wait_until

BACKENDS = "disk", "encrypted"
MIRROR = "AGENTS.md"
# Seconds without work, after which a daemon counts as idle.
QUIET = 0.3


@contextmanager
def workspace(backend, *flags, root=None, fuse=True):
    """One that is not started yet. It leaves nothing behind."""
    with temporary_folder() as home:
        ws = Workspace(home, root or home / "project", backend, flags, fuse)
        try:
            yield ws
        except Exception as error:
            error.add_note(f"on the {backend} backend; the daemon said:\n{ws.log()[-1500:]}")
            raise
        finally:
            ws.abort()


class Workspace:
    def __init__(self, home, root, backend, flags, fuse):
        self.home, self.root, self.fuse = home, root, fuse
        self.mount, self.state = root / "memories", root / ".memmount"
        self.socket = self.state / "tool.sock"
        self.binary = os.environ["MEMMOUNT_BIN"]
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C"}
        self.flags = ["--backend", backend, *flags]
        self.daemon = None
        # A command that executes the daemon in its own place, such as prlimit.
        self.wrapper = []
        if backend == "encrypted":
            (home / "key").write_text(os.urandom(32).hex())
            self.flags += ["--key-file", home / "key"]
            self.flags += ["--allow-plaintext-mirror"] * ("--mirror" in flags)
        root.mkdir(exist_ok=True)

    def launch(self, **env):
        command = [self.binary, "-C", self.root, "mount" if self.fuse else "serve", "--foreground"]
        with open(self.home / "log", "w") as log:
            self.daemon = subprocess.Popen(
                self.wrapper + command + self.flags,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.root,
                env=self.env | env,
            )

    def start(self, **env):
        expect(self.try_start(**env), "the daemon did not start")

    def try_start(self, **env: str) -> bool:
        self.launch(**env)
        wait_until("the daemon is ready", lambda: self.daemon.poll() is not None or self.is_ready())
        expect("panicked" not in self.log(), "the daemon panicked")
        return self.daemon.poll() is None

    def is_ready(self) -> bool:
        return "Agents connect to" in self.log()

    def rest(self) -> float:
        """Waits out the daemon's background work. Returns when that ended, as monotonic time."""
        used, since = -1, 0.0

        def is_idle() -> bool:
            nonlocal used, since
            if used != (used := ticks(self.daemon.pid)):
                since = time.monotonic()
            return time.monotonic() - since > QUIET

        wait_until("the daemon is idle", is_idle)
        return since

    def state_files(self) -> list[Path]:
        return [path for path in self.state.rglob("*") if path.is_file()]

    def state_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.state_files())

    def log(self):
        return (self.home / "log").read_text() if self.daemon else ""

    def client(self):
        return Client(self.socket)

    def control(self):
        return Client(self.state / "control.sock")

    def command(self, *arguments, **options):
        # Fails if the daemon has ended, or the command would start one that is not our child.
        self.control().close()
        command = self.binary, "-C", self.root, *arguments
        return execute(*command, env=self.env, timeout=10 * HANG, **options)

    def check(self):
        self.command("check")

    def status(self):
        return json.loads(self.command("status", "--json").stdout)

    def is_mounted(self):
        return f" {self.mount} " in Path("/proc/self/mounts").read_text()

    def kill(self):
        """`kill -9`. The daemon, its guardian and its mount must all go by themselves."""
        expect(self.daemon.poll() is None, "the daemon ended before it was killed")
        guardians = []
        for pid in children(self.daemon.pid):
            with suppress(ProcessLookupError):
                guardians.append(os.pidfd_open(pid))
        self.daemon.kill()
        self.daemon.wait(HANG)
        for guardian in guardians:
            expect(has_ended(guardian, HANG), "the guardian outlives the daemon")
            os.close(guardian)
        wait_until("the dead mount has gone", lambda: not self.is_mounted())
        expect("panicked" not in self.log(), "the daemon panicked")

    def stop(self):
        self.daemon.terminate()
        expect(self.daemon.wait(HANG) == 0, "the daemon did not stop cleanly")
        expect("panicked" not in self.log(), "the daemon panicked")

    def abort(self):
        if self.daemon:
            self.daemon.kill()
            with suppress(subprocess.TimeoutExpired):
                self.daemon.wait(5)
        if self.is_mounted():
            # As root, -f also frees whoever is stuck in the mount.
            unmount = ["umount", "-flc"] if os.geteuid() == 0 else ["fusermount3", "-uz"]
            execute(*unmount, self.mount, check=False)
