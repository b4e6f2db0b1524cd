"""The wheel and the tarball hold what a user needs, and work with nothing else installed."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.programs import NODE, PYTHON_CLIENT, TYPESCRIPT_CLIENT
from support.workspace import Workspace

VIEW = (
    "Here's the content of /memories/prefs.md with line numbers:\n     1\t- uses tabs\n     2\t\n"
)


# Module scope puts these before `workspace`, which hides npm.
@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    out = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", out, PYTHON_CLIENT]
    subprocess.run(build, check=True)
    return next(out.glob("*.whl"))


@pytest.fixture(scope="module")
def tarball(tmp_path_factory: pytest.TempPathFactory) -> Path:
    out = tmp_path_factory.mktemp("tarball")
    subprocess.run(["npm", "pack", "--pack-destination", out], cwd=TYPESCRIPT_CLIENT, check=True)
    return next(out.glob("*.tgz"))


def test_the_wheel(wheel: Path, workspace: Workspace):
    site = workspace.base / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert (site / "memmount/py.typed").exists()
    example = PYTHON_CLIENT / "examples/plain.py"
    assert workspace.run(sys.executable, "-S", example, PYTHONPATH=str(site)) == VIEW


def test_the_tarball(tarball: Path, workspace: Workspace):
    modules = workspace.root / "node_modules"
    with tarfile.open(tarball) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(modules)
    package = (modules / "package").rename(modules / "memmount")
    assert {"index.d.ts", "anthropic.d.ts"} <= {it.name for it in (package / "dist").iterdir()}
    example = shutil.copy(TYPESCRIPT_CLIENT / "examples/plain.mjs", workspace.root)
    assert workspace.run(NODE, example) == VIEW
