"""Builds the packages for the processors that are named."""

import hashlib
import os
import shutil
import sys

from . import licences, node, system, wheels
from .common import DIST, LICENCES, NATIVE, PLATFORMS

platforms = [platform for platform in PLATFORMS if platform.arch in sys.argv[1:]]
if NATIVE is None or NATIVE not in platforms or len(platforms) != len(set(sys.argv[1:])):
    sys.exit("usage: scripts/release [x86_64] [aarch64], with this machine's among them")

os.umask(0o022)
shutil.rmtree(DIST, ignore_errors=True)
DIST.mkdir()
licences.write()
shutil.copy(LICENCES, DIST / f"{LICENCES.name}{'' if NATIVE.is_linux else '-macos'}")
for platform in platforms:
    wheels.with_binary(platform)
for platform in platforms:
    system.tarball(platform, NATIVE.binary)
    if platform.is_linux:
        system.deb(platform, NATIVE.binary)
    node.binary(platform)
    node.extension(platform)
# These two are the same for all systems.
if NATIVE.is_linux:
    wheels.client_only()
    node.client()
sums = [
    f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in sorted(DIST.iterdir())
]
(DIST / "SHA256SUMS").write_text("".join(sums))
print(*sums, sep="", end="")
