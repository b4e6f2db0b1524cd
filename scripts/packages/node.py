"""The npm packages, and the extension for VS Code."""

import json
import shutil
from pathlib import Path

from .common import CHECKOUT, DIST, VERSION, Platform, run, stage


def staged_client(name: str, **fields: object) -> Path:
    """It is built in the checkout, so the copy needs no scripts and no tools."""
    run("npm", "run", "--silent", "build", cwd=CHECKOUT / "clients" / name)
    folder = stage(name, name)
    package = json.loads((folder / "package.json").read_text())
    del package["scripts"], package["devDependencies"]
    package["files"].append("THIRD-PARTY-LICENSES")
    (folder / "package.json").write_text(json.dumps(package | fields, indent=2))
    return folder


def pack(folder: Path) -> None:
    run("npm", "pack", "--silent", "--pack-destination", DIST, cwd=folder)


def client() -> None:
    """It names no package with a program, or npm would ask the registry for names that are not ours."""
    pack(staged_client("typescript", bin={"memmount": "dist/bin.js"}))


def binary(platform: Platform) -> None:
    folder = stage("npm")
    shutil.copy(platform.binary, folder)
    package = {
        "name": f"memmount-{platform.node_name}",
        "version": VERSION,
        "description": "The program that the package memmount runs",
        "license": "MIT",
        "os": [platform.system],
        "cpu": [platform.node],
    }
    (folder / "package.json").write_text(json.dumps(package, indent=2))
    pack(folder)


def extension(platform: Platform) -> None:
    folder, target = staged_client("vscode"), platform.node_name
    (folder / "bin").mkdir()
    shutil.copy(platform.binary, folder / "bin")
    vsce = CHECKOUT / "clients/vscode/node_modules/.bin/vsce"
    flags = "--no-dependencies", "--allow-missing-repository", "--target", target
    run(vsce, "package", *flags, "--out", DIST / f"memmount-{VERSION}-{target}.vsix", cwd=folder)
