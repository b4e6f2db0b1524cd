"""A project folder with its own HOME and PATH, and the real binary."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("MEMMOUNT_BIN", REPO / "target/debug/memmount")).absolute()
PATIENCE = 30


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def files_in(folder: Path) -> dict[str, bytes | None]:
    """Every path below `folder`, with None for a folder."""
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes()
        for path in folder.rglob("*")
    }


class Workspace:
    def __init__(self, base: Path) -> None:
        assert BINARY.exists(), f"{BINARY} is missing; run `cargo build`, or set MEMMOUNT_BIN"
        above = [it for it in base.parents if (it / ".memmount").exists()]
        assert not above, f"the tests would use the workspace {above[0]}; set TMPDIR elsewhere"
        self.base, self.root, self.bin = base, base / "project", base / "bin"
        for folder in (self.root, self.bin, base / "home"):
            folder.mkdir()
        (self.bin / "memmount").symlink_to(BINARY)
        for name in ("fusermount3", "git", "mount"):
            (self.bin / name).symlink_to(shutil.which(name) or name)
        self.env = {
            "HOME": str(base / "home"),
            "PATH": str(self.bin),
            "PYTHONPATH": str(REPO / "clients/python/src"),
        }

    def run(self, *command: str | Path, stdin: str = "", **env: str) -> str:
        done = subprocess.run(
            command,
            cwd=self.root,
            env=self.env | env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=2 * PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def memmount(self, *args: str | Path) -> str:
        return self.run(BINARY, *args)

    def status(self, folder: Path | None = None) -> dict[str, Any]:
        command = [BINARY, "-C", folder or self.root, "status", "--json"]
        done = subprocess.run(
            command, env=self.env, capture_output=True, timeout=PATIENCE, check=False
        )
        return json.loads(done.stdout or '{"running": false}')

    def actors(self, path: str) -> list[str]:
        return [it["actor"] for it in json.loads(self.memmount("history", path, "--json"))]

    def uninstall(self) -> None:
        """Takes `memmount` off the PATH of the clients."""
        (self.bin / "memmount").unlink()

    def clean_up(self) -> None:
        """Stops every daemon that a test or a client started below the base."""
        mounts = self._mounts()
        for folder, children, _ in os.walk(self.base):
            children[:] = [it for it in children if os.path.join(folder, it) not in mounts]
            if ".memmount" in children:
                self._stop(Path(folder))
        for mount in self._mounts():
            subprocess.run(["fusermount3", "-uz", mount], timeout=PATIENCE, check=False)
        shutil.rmtree(self.base)

    def _stop(self, folder: Path) -> None:
        (folder / ".memmount").chmod(0o700)
        if pid := self.status(folder).get("pid"):
            try:
                self.memmount("-C", folder, "stop")
            except (AssertionError, subprocess.TimeoutExpired):
                os.kill(pid, signal.SIGKILL)

    def _mounts(self) -> list[str]:
        points = (it.split()[4] for it in Path("/proc/self/mountinfo").read_text().splitlines())
        return [it for it in points if it.startswith(f"{self.base}/")]
