"""The places and facts that all packages share."""

import platform as host
import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
DIST = CHECKOUT / "dist"
WORK = CHECKOUT / "target/packages"
LICENCES = WORK / "THIRD-PARTY-LICENSES"
CRATE = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())["package"]
VERSION: str = CRATE["version"]


@dataclass(frozen=True)
class Platform:
    """One system, as Node.js names it, and one processor, as Rust, Debian and Node.js do."""

    system: str
    arch: str
    debian: str
    node: str

    @property
    def is_linux(self) -> bool:
        return self.system == "linux"

    @property
    def target(self) -> str:
        return f"{self.arch}-{'unknown-linux-musl' if self.is_linux else 'apple-darwin'}"

    @property
    def node_name(self) -> str:
        return f"{self.system}-{self.node}"

    @property
    def binary(self) -> Path:
        return CHECKOUT / "target" / self.target / "release/memmount"


# Each system builds its own packages.
PLATFORMS = [
    Platform(host.system().lower(), *processor)
    for processor in (("x86_64", "amd64", "x64"), ("aarch64", "arm64", "arm64"))
]
NATIVE = next((it for it in PLATFORMS if host.machine() in (it.arch, it.node)), None)


def run(*command: str | Path, cwd: Path = CHECKOUT) -> bytes:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def stage(name: str, client: str | None = None) -> Path:
    """A new folder with the licences, and with a client's files if one is named."""
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    if client:
        built = shutil.ignore_patterns("node_modules", "__pycache__", "*.tgz", "*.vsix")
        shutil.copytree(CHECKOUT / "clients" / client, folder, ignore=built)
    folder.mkdir(parents=True, exist_ok=True)
    for file in CHECKOUT / "LICENSE", LICENCES:
        shutil.copy(file, folder)
    return folder
