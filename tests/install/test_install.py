"""Each package of a release, installed as a user would: with an empty HOME, and no Rust on PATH.

scripts/check-install runs these, on x86_64.
"""

import json
import re
import shutil
import subprocess
import sys
import threading
import time
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from support.agents import Claude
from support.programs import NODE, PYTHON_CLIENT, TYPESCRIPT_CLIENT
from support.workspace import REPO

DIST, TOOLS = REPO / "dist", REPO / "target/tools"
VERSION = tomllib.loads((REPO / "Cargo.toml").read_text())["package"]["version"]
UV = TOOLS / "release/bin/uv"
QEMU = TOOLS / "qemu/bin/qemu-execve-aarch64"
FROM_DIST = "--offline", "--no-index", "--find-links", DIST, "--python", sys.executable
NPM_PACKAGES = [DIST / f"{it}-{VERSION}.tgz" for it in ("memmount", "memmount-linux-x64")]
# Before the fixture `workspace` hides them.
NPM, NPX, BUSYBOX = map(shutil.which, ["npm", "npx", "busybox"])

USE = """set -e
memmount --version
memmount mount > /dev/null
grep -q "$PWD/memories fuse" /proc/mounts
memmount call '{"command":"create","path":"/memories/a.md","file_text":"tabs\\n"}' > /dev/null
echo spaces > memories/a.md
memmount show a.md
memmount undo > /dev/null
memmount unmount > /dev/null
cat memories/a.md
"""
USED = f"memmount {VERSION}\nspaces\ntabs\n"


@pytest.fixture
def machine(workspace):
    workspace.uninstall()
    workspace.home = Path(workspace.env["HOME"])
    workspace.env = {
        "HOME": str(workspace.home),
        "PATH": f"{workspace.home}/.local/bin:{workspace.bin}:/usr/sbin:/usr/bin:/bin",
    }
    (workspace.bin / "node").symlink_to(NODE)
    assert workspace.run("sh", "-c", "command -v cargo rustc memmount || true") == ""
    return workspace


def use(machine, folder):
    return machine.run("sh", "-c", USE, PATH=f"{folder}:{machine.env['PATH']}")


def unpack(machine, arch):
    machine.run("tar", "-xf", DIST / f"memmount-{VERSION}-{arch}-linux.tar.gz", "-C", machine.home)
    return machine.home / f"memmount-{VERSION}-{arch}-linux"


def connected_version(machine):
    command = json.loads((machine.root / ".mcp.json").read_text())["mcpServers"]["memmount"]
    return machine.run(command["command"], "--version").split()[1]


def test_checksums(machine):
    listed = machine.run("sh", "-c", f"cd {DIST} && sha256sum --check SHA256SUMS").splitlines()
    assert len(listed) == len(list(DIST.iterdir())) - 1


def test_tarball(machine):
    prefix = unpack(machine, "x86_64")
    assert use(machine, prefix / "bin") == USED
    assert "--actor" in machine.run("man", "-M", prefix / "share/man", "memmount-undo")
    assert "blame" in (prefix / "share/bash-completion/completions/memmount").read_text()
    assert "rusqlite" in (prefix / "share/doc/memmount/THIRD-PARTY-LICENSES").read_text()


def test_deb(machine):
    deb, root = DIST / f"memmount_{VERSION}_amd64.deb", machine.home / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    machine.run("dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root", "--install", deb)
    assert use(machine, root / "usr/bin") == USED
    assert machine.run("dpkg-deb", "--field", deb, "Recommends") == "fuse3\n"
    control = machine.run("dpkg-deb", "--field", deb)
    for field in r"Maintainer: .* <.+@.+>", r"Installed-Size: \d+", r"Description: .*\n \w":
        assert re.search(field, control)
    machine.run("sh", "-c", f"cd {root} && md5sum --check var/lib/dpkg/info/memmount.md5sums")
    assert (root / "usr/share/doc/memmount/changelog.gz").exists()
    # The dpkg of Debian 11 reads no zstd.
    assert machine.run("ar", "t", deb).split()[1:] == ["control.tar.xz", "data.tar.xz"]


def test_wheel_with_pip(machine):
    venv = machine.home / "venv"
    machine.run(sys.executable, "-m", "venv", venv)
    machine.run(venv / "bin/pip", "install", "--no-index", "--find-links", DIST, "memmount")
    assert use(machine, venv / "bin") == USED
    assert "uses tabs" in machine.run(venv / "bin/python", PYTHON_CLIENT / "examples/plain.py")


@pytest.mark.parametrize(
    ("platform", "has_program"),
    [
        ("x86_64-unknown-linux-musl", True),
        ("aarch64-manylinux2014", True),
        ("aarch64-apple-darwin", False),
    ],
)
def test_wheel_for_another_platform(machine, platform, has_program):
    site = machine.home / "site"
    flags = "--python-platform", platform, "--target", site
    machine.run(UV, "pip", "install", *FROM_DIST, *flags, "memmount")
    assert (site / "bin/memmount").exists() == has_program
    machine.run(sys.executable, "-S", "-c", "from memmount import Client", PYTHONPATH=str(site))


def test_wheel_to_a_real_agents_first_request(machine):
    (machine.root / "memories").mkdir()
    (machine.root / "memories/port.md").write_text("Staging listens on port 6543\n")
    machine.run("git", "init", "-q")
    machine.memmount("serve")
    machine.memmount("unmount")
    agent, start = Claude(machine), time.monotonic()
    machine.run(UV, "tool", "install", *FROM_DIST, "memmount", UV_TOOL_BIN_DIR=str(machine.bin))
    agent.connect()
    seconds = time.monotonic() - start
    assert "port 6543" in agent.talk().requests[0]
    print(f"install and connect: {seconds:.1f} s; with the agent: {time.monotonic() - start:.1f} s")


def test_uvx_leaves_a_command_that_outlives_its_cache(machine):
    machine.run(UV, "tool", "run", *FROM_DIST, "memmount", "connect", "claude")
    machine.run(UV, "cache", "clean")
    assert connected_version(machine) == VERSION


def test_npm(machine):
    machine.run(NPM, "install", "--offline", "--prefix", ".", *NPM_PACKAGES)
    assert use(machine, machine.root / "node_modules/.bin") == USED
    example = shutil.copy(TYPESCRIPT_CLIENT / "examples/plain.mjs", machine.root)
    assert "uses tabs" in machine.run(NODE, example)
    assert "hasInstallScript" not in (machine.root / "package-lock.json").read_text()


def test_the_documented_npm_install_asks_no_registry(machine):
    asked = []

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Registry) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        flags = f"--registry=http://127.0.0.1:{registry.server_port}", "--no-update-notifier"
        machine.run(NPM, "install", "-g", "--prefix", machine.home / "npm", *flags, *NPM_PACKAGES)
        registry.shutdown()
    assert asked == []
    assert use(machine, machine.home / "npm/bin") == USED


def test_npm_without_a_program(machine):
    machine.run(NPM, "install", "--offline", "--prefix", ".", NPM_PACKAGES[0])
    assert machine.run(NODE, "-e", "import('memmount').then(it => console.log(it.Client.name))")
    # Two such installs must not run each other for ever.
    machine.run(NPM, "install", "--offline", "--prefix", "other", NPM_PACKAGES[0])
    script = "PATH=$PWD/node_modules/.bin:$PWD/other/node_modules/.bin:$PATH; ! memmount 2>&1"
    assert "build one" in machine.run("sh", "-c", script)


def test_npx_leaves_a_command_that_outlives_its_cache(machine):
    packages = [f"--package={it}" for it in NPM_PACKAGES]
    machine.run(NPX, "--offline", "--yes", *packages, "memmount", "connect", "claude")
    shutil.rmtree(machine.home / ".npm")
    assert connected_version(machine) == VERSION


def test_vsix(machine):
    editor, vsix = TOOLS / "code-server/bin", DIST / f"memmount-{VERSION}-linux-x64.vsix"
    path = f"{editor}:{machine.env['PATH']}"
    flags = "--extensions-dir", machine.home / "extensions", "--install-extension", vsix
    machine.run("code-server", *flags, PATH=path, EXTENSIONS_GALLERY="{}")
    [program] = machine.home.glob("extensions/*/bin/memmount")
    assert use(machine, program.parent) == USED
    machine.run(program, "connect", "claude")
    shutil.rmtree(program.parent)
    assert connected_version(machine) == VERSION


def in_namespace(machine, script):
    """As its own root, with mounts and processes that end with the script."""
    return machine.run("unshare", "-Urmpf", "--kill-child", "--mount-proc", "sh", "-ec", script)


@pytest.mark.parametrize(
    ("libc", "ask", "answer"),
    [
        (TOOLS / "old-glibc/x86_64-conda-linux-gnu/sysroot/lib64", "/lib64/libc.so.6", " 2.17"),
        (Path("/usr/lib/x86_64-linux-musl"), "/lib64/libc.so 2>&1 || true", "musl libc"),
    ],
    ids=["old-glibc", "musl"],
)
def test_a_system_with_only_this_c_library(machine, libc, ask, answer):
    root = unpack(machine, "x86_64")
    shutil.copytree(libc, root / "lib64", symlinks=True)
    shutil.copy(BUSYBOX, root / "bin")
    (root / "use").write_text(f"({ask}) >&3; cd /project\n{USE}")
    said = in_namespace(
        machine,
        f"""cd {root}; mkdir dev proc project tmp; mount --rbind /dev dev; mount --rbind /proc proc
        chroot . /bin/busybox --install -s /bin
        HOME=/tmp PATH=/bin /usr/sbin/chroot . /bin/sh /use 3> {machine.home}/libc""",
    )
    assert said == USED
    assert answer in (machine.home / "libc").read_text()


def test_aarch64_under_qemu(machine):
    """The daemon starts itself, so the kernel must know qemu. That needs Linux 6.7 in a namespace."""
    prefix, formats = unpack(machine, "aarch64"), "/proc/sys/fs/binfmt_misc"
    rule = rf":aarch64:M:18:\xb7\x00::{QEMU}:F"
    script = f"mount -t binfmt_misc none {formats}; printf %s '{rule}' > {formats}/register"
    assert (prefix / "bin/memmount").read_bytes()[18] == 0xB7
    assert in_namespace(machine, f"{script}\nPATH={prefix}/bin:$PATH\n{USE}") == USED


@pytest.fixture(scope="module")
def built_from_git(tmp_path_factory):
    """The repository as committed. Module scope puts this before `workspace`, which hides cargo."""
    root, start = tmp_path_factory.mktemp("crate"), time.monotonic()
    source = "--git", REPO.as_uri(), "memmount"
    subprocess.run(["cargo", "install", "-q", "--locked", "--root", root, *source], check=True)
    size = (root / "bin/memmount").stat().st_size
    print(f"a clean build: {time.monotonic() - start:.0f} s, {size / 1e6:.1f} MB")
    return root / "bin"


@pytest.mark.timeout(3600)
def test_crate_from_git(built_from_git, machine):
    assert use(machine, built_from_git) == USED
