"""Storage that can fail."""

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .run import MIB, SOURCES, Impossible, execute, need_root, temporary_folder, wait_until

# From the kernel's fs/ext4/ext4.h.
EXT4_IOC_SHUTDOWN = 0x8004587D
EXT4_GOING_FLAGS_NOLOGFLUSH = 2


def mount(*arguments):
    need_root("mount a disk")
    done = execute("mount", *arguments, check=False)
    if done.returncode != 0:
        raise Impossible(f"cannot mount a disk: {done.stdout.strip()}")


@contextmanager
def tmpfs(size):
    with temporary_folder() as folder:
        mount("-t", "tmpfs", "-o", f"size={size}", "stress", folder)
        try:
            yield folder
        finally:
            execute("umount", "--lazy", folder)


@contextmanager
def full(disk: Path, spare: int = 0) -> Iterator[None]:
    """Leaves `spare` bytes free."""
    with open(disk / "ballast", "wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(MIB))
        ballast.truncate(max(0, ballast.tell() - spare))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


class Ext4:
    """An image on a loop device. Its journal is committed only when someone syncs."""

    OPTIONS = "loop,commit=600"

    def __init__(self, folder):
        self.image, self.path = folder / "image", folder / "disk"

    def cut_power(self):
        """Drops the data and the metadata that have not reached the device, and boots again."""
        disk = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(disk, EXT4_IOC_SHUTDOWN, struct.pack("I", EXT4_GOING_FLAGS_NOLOGFLUSH))
        finally:
            os.close(disk)
        # Now and then it is still busy just after the kill.
        wait_until("it unmounts", lambda: not execute("umount", self.path, check=False).returncode)
        execute("mount", "-o", self.OPTIONS, self.image, self.path)


@contextmanager
def ext4():
    need_root("mount a disk")
    with temporary_folder() as folder:
        disk = Ext4(folder)
        disk.path.mkdir()
        execute("mkfs.ext4", "-q", "-b", "4096", disk.image, "1G")
        mount("-o", disk.OPTIONS, disk.image, disk.path)
        try:
            yield disk
        finally:
            execute("umount", "--lazy", disk.path, check=False)


class Faults:
    """Switches the faults of faults.c in a daemon that was started with `env`."""

    def __init__(self, folder):
        self.folder, library = folder, folder / "faults.so"
        execute("cc", "-shared", "-fPIC", "-Wall", "-o", library, SOURCES / "rig/faults.c", "-ldl")
        self.env = {"LD_PRELOAD": str(library), "STRESS_FAULTS": str(folder)}

    @contextmanager
    def on(self, fault):
        (self.folder / fault).touch()
        try:
            yield
        finally:
            (self.folder / fault).unlink()
