"""The tarballs and the Debian packages, which also hold the man pages and the completions."""

import hashlib
import os
import shutil
import tarfile
from pathlib import Path

from .common import CHECKOUT, CRATE, DIST, VERSION, Platform, run, stage

COMPLETIONS = {
    "bash": "bash-completion/completions/memmount",
    "zsh": "zsh/site-functions/_memmount",
    "fish": "fish/vendor_completions.d/memmount.fish",
}
# Policy wants an address. This one is reserved, and stands in until DEBEMAIL names a real one.
MAINTAINER = f"The memmount authors <{os.environ.get('DEBEMAIL', 'authors@memmount.invalid')}>"
DESCRIPTION = """
 memmount gives all of a person's AI agents one memory. The memories are
 files, which an editor and grep can read and change. Every change says who
 made it, and can be reviewed, undone and synced to other machines."""


def fill(prefix: Path, platform: Platform, native: Path) -> None:
    """Lays out a prefix such as /usr. `native` is a binary that runs here."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(platform.binary, prefix / "bin")
    run(native, "man", "--to", prefix / "share/man/man1")
    for shell, name in COMPLETIONS.items():
        (prefix / "share" / name).parent.mkdir(parents=True)
        (prefix / "share" / name).write_bytes(run(native, "completions", shell))
    docs = shutil.copytree(stage("docs"), prefix / "share/doc/memmount")
    for page in "README.md", "CHANGELOG.md":
        shutil.copy(CHECKOUT / page, docs)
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


def changelog() -> str:
    date = run("git", "log", "-1", "--format=%cD").decode().strip()
    entry = f"  * Release {VERSION}. CHANGELOG.md has the changes and the upgrade steps."
    return f"memmount ({VERSION}) unstable; urgency=medium\n\n{entry}\n\n -- {MAINTAINER}  {date}\n"


def deb(platform: Platform, native: Path) -> None:
    root = stage("deb") / "root"
    fill(root / "usr", platform, native)
    (root / "usr/share/zsh/site-functions").rename(root / "usr/share/zsh/vendor-completions")
    run("gzip", "-9nr", root / "usr/share/man")
    (root / "usr/share/doc/memmount/LICENSE").rename(root / "usr/share/doc/memmount/copyright")
    (root / "usr/share/doc/memmount/changelog").write_text(changelog())
    run("gzip", "-9n", root / "usr/share/doc/memmount/changelog")
    files = sorted(it for it in root.rglob("*") if it.is_file())
    kibibytes = sum(-(-it.stat().st_size // 1024) if it in files else 1 for it in root.rglob("*"))
    sums = [f"{hashlib.md5(it.read_bytes()).hexdigest()}  {it.relative_to(root)}\n" for it in files]
    fields = {
        "Package": "memmount",
        "Version": VERSION,
        "Architecture": platform.debian,
        "Maintainer": MAINTAINER,
        "Installed-Size": kibibytes,
        "Section": "utils",
        "Priority": "optional",
        "Recommends": "fuse3",
        "Suggests": "git",
        "Description": CRATE["description"] + DESCRIPTION,
    }
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text("".join(f"{key}: {it}\n" for key, it in fields.items()))
    (root / "DEBIAN/md5sums").write_text("".join(sums))
    # Ubuntu's default is zstd, which the dpkg of Debian 11 cannot read.
    run("dpkg-deb", "-Zxz", "--root-owner-group", "--build", root, DIST)
