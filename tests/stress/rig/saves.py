"""The ways in which people save a file."""

import os
import re
from contextlib import suppress

from .run import expect
from .workspace import MIRROR

PIECE = 4096


class Editor:
    """Works through a descriptor, since a path reaches the plain files once the mount is gone."""

    def __init__(self, folder, fsync=False):
        self.folder = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        self.fsync = fsync

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.folder)

    def read(self, name):
        with open(os.open(name, os.O_RDONLY, dir_fd=self.folder)) as file:
            return file.read()

    def write(self, name, text, flags):
        data = memoryview(text.encode())
        file = os.open(name, os.O_WRONLY | os.O_CREAT | flags, 0o644, dir_fd=self.folder)
        try:
            while data:
                data = data[os.write(file, data[:PIECE]) :]
            if self.fsync:
                os.fsync(file)
        finally:
            os.close(file)

    def rename(self, old, new):
        os.rename(old, new, src_dir_fd=self.folder, dst_dir_fd=self.folder)

    def append(self, name, text):
        self.write(name, text, os.O_APPEND)

    def in_place(self, name, text):
        """As nano does."""
        self.write(name, text, os.O_TRUNC)

    def by_rename(self, name, text):
        """As `sed -i` does."""
        temporary = f".{name}.{os.getpid()}"
        self.in_place(temporary, text)
        self.rename(temporary, name)
        if self.fsync:
            os.fsync(self.folder)

    def with_backup(self, name, text):
        """As vim does."""
        with suppress(FileNotFoundError):
            self.rename(name, f"{name}~")
        self.in_place(name, text)
        with suppress(FileNotFoundError):
            os.unlink(f"{name}~", dir_fd=self.folder)

    def in_mirror(self, name, text):
        """Changes one block. The daemon may write meanwhile, which makes this a stale buffer."""
        block = rf'(?s)(?<=<memory path="/memories/{re.escape(name)}">\n).*?(?=\n</memory>)'
        page, found = re.subn(block, text, self.read(MIRROR))
        expect(found == 1, f"the mirror has {found} blocks for {name}")
        self.by_rename(MIRROR, page)


def sync_mirror(control):
    """`memmount sync`, but it never starts a daemon."""
    reply = control.ask("Sync")
    expect("Ok" in reply, f"sync: {reply}")
