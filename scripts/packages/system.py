"""The tarballs and the Debian packages, which also hold the man pages and the completions."""

import shutil
import tarfile
from pathlib import Path

from .common import CHECKOUT, CRATE, DIST, VERSION, Platform, run, stage

COMPLETIONS = {
    "bash": "bash-completion/completions/memmount",
    "zsh": "zsh/site-functions/_memmount",
    "fish": "fish/vendor_completions.d/memmount.fish",
}


def fill(prefix: Path, platform: Platform, native: Path) -> None:
    """Lays out a prefix such as /usr. `native` is a binary that runs here."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(platform.binary, prefix / "bin")
    run(native, "man", "--to", prefix / "share/man/man1")
    for shell, name in COMPLETIONS.items():
        (prefix / "share" / name).parent.mkdir(parents=True)
        (prefix / "share" / name).write_bytes(run(native, "completions", shell))
    docs = shutil.copytree(stage("docs"), prefix / "share/doc/memmount")
    shutil.copy(CHECKOUT / "README.md", docs)
    shutil.copytree(CHECKOUT / "docs", docs / "docs")


def tarball(platform: Platform, native: Path) -> None:
    system = "linux" if platform.is_linux else "macos"
    folder, name = stage("tarball"), f"memmount-{VERSION}-{platform.arch}-{system}"
    fill(folder / name, platform, native)

    def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
        return member

    with tarfile.open(DIST / f"{name}.tar.gz", "w:gz") as archive:
        archive.add(folder / name, name, filter=as_root)


def deb(platform: Platform, native: Path) -> None:
    root = stage("deb") / "root"
    fill(root / "usr", platform, native)
    (root / "usr/share/zsh/site-functions").rename(root / "usr/share/zsh/vendor-completions")
    run("gzip", "-9nr", root / "usr/share/man")
    (root / "usr/share/doc/memmount/LICENSE").rename(root / "usr/share/doc/memmount/copyright")
    fields = {
        "Package": "memmount",
        "Version": VERSION,
        "Architecture": platform.debian,
        "Maintainer": "The memmount authors",
        "Section": "utils",
        "Priority": "optional",
        "Recommends": "fuse3",
        "Suggests": "git",
        "Description": CRATE["description"],
    }
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text("".join(f"{key}: {it}\n" for key, it in fields.items()))
    run("dpkg-deb", "--root-owner-group", "--build", root, DIST)
