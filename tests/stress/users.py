"""The daemon works for an ordinary user, and keeps every other user out."""

import os
import pwd
import shutil
import socket

from .kill import kill_repeatedly
from .rig.process import Worker
from .rig.run import HANG, expect, need_root, say, temporary_folder
from .rig.workspace import BACKENDS, MIRROR, workspace

OWNER, STRANGER = "daemon", "nobody"


def become(name):
    user = pwd.getpwnam(name)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


def work_as_ordinary_user(run, binary):
    if os.geteuid() == 0:
        become(OWNER)
    os.environ["MEMMOUNT_BIN"] = str(binary)
    fuse, kills = os.access("/dev/fuse", os.R_OK | os.W_OK), run.size(3, 25)
    if not fuse:
        say("NOT RUN: a mount by an ordinary user, who cannot open /dev/fuse on this machine")
    for backend in BACKENDS:
        with workspace(backend, "--mirror", MIRROR, fuse=fuse) as ws:
            writes, _ = kill_repeatedly(ws, run.random, kills)
        command = "mount" if fuse else "serve"
        say(f"{backend}: `{command}` as uid {os.getuid()}, {kills} kills among {writes:,} writes")


def connect(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))


def try_as_stranger(ws, public_socket):
    become(STRANGER)
    # So a refusal below comes from memmount, and not from a folder above it.
    (ws.root / "public").read_text()
    note = ws.mount / "note.md"
    attempts = {
        "list the mount": lambda: os.listdir(ws.mount),
        "stat a memory": note.stat,
        "read a memory": note.read_text,
        "write a memory": lambda: note.write_text(""),
        "create a memory": (ws.mount / "new.md").touch,
        "delete a memory": note.unlink,
        "connect to the tool socket": lambda: connect(public_socket),
        "connect to the control socket": lambda: connect(ws.state / "control.sock"),
        "read the journal": (ws.state / "store.db").read_bytes,
    }
    for deed, attempt in attempts.items():
        try:
            attempt()
        except PermissionError:
            continue
        raise AssertionError(f"{STRANGER} can {deed}")
    say(f"{STRANGER} cannot: {', '.join(attempts)}")


def keep_a_stranger_out():
    need_root("act as a second user")
    with temporary_folder() as root:
        root.chmod(0o755)
        with workspace("disk", "--socket", root / "tool.sock", root=root) as ws:
            # The most open that the owner could leave things, and with the kernel's caches warm.
            umask = os.umask(0)
            ws.start()
            for path in root / "public", ws.mount / "note.md":
                path.write_text("text")
            os.umask(umask)
            ws.mount.chmod(0o777)
            expect([path.read_text() for path in ws.mount.iterdir()] == ["text"], "no note")
            with Worker(STRANGER, try_as_stranger, ws, root / "tool.sock") as stranger:
                stranger.finish()
            ws.stop()


def main(run):
    with temporary_folder() as folder:
        # The build may lie in a home that others cannot enter.
        folder.chmod(0o755)
        binary = shutil.copy(os.environ["MEMMOUNT_BIN"], folder)
        with Worker("the ordinary user", work_as_ordinary_user, run, binary) as user:
            user.finish(within=10 * HANG)
    keep_a_stranger_out()
