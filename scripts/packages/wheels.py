"""The wheels. Building one with the binary is what builds that binary."""

import sys

from .common import CHECKOUT, DIST, Platform, run, stage

MATURIN = f"""\
[build-system]
requires = ["maturin"]
build-backend = "maturin"

[tool.maturin]
manifest-path = "{CHECKOUT / "Cargo.toml"}"
bindings = "bin"
python-source = "src"
python-packages = ["memmount"]

[project]
license-files = ["LICENSE", "THIRD-PARTY-LICENSES"]
"""


def with_binary(platform: Platform) -> None:
    folder = stage("wheel", "python")
    project = folder / "pyproject.toml"
    project.write_text(MATURIN + project.read_text().split("[project]\n")[1])
    flags = "--release", "--locked", "--target", platform.target, "--out", DIST
    # A static binary needs no C library, so it fits both kinds of Linux.
    static = "--zig", "--compatibility", "manylinux2014", "musllinux_1_1"
    run("maturin", "build", *flags, *(static if platform.is_linux else ()), cwd=folder)


def client_only() -> None:
    """pip takes this one where no binary fits."""
    run(
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "-t",
        "wheel",
        "-d",
        DIST,
        cwd=stage("wheel", "python"),
    )
