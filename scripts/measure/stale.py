"""Which notes on a real package are marked once it has had two more years of work."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from memmount._wire import dial

from .figures import table
from .rig import BINARY, Daemon, Rig, call, sh

PACKAGES = tomllib.loads(Path(__file__).with_name("stale_notes.toml").read_text("utf-8"))
CACHE = Path("target/tools/cache/releases").resolve()
# From before a rig replaces HOME, where pip and npm are told which registry to use.
ENVIRONMENT = dict(os.environ)


@dataclass
class Outcome:
    note: str
    label: str
    missing: list[str]
    has_changed: bool


def release(client: str, package: str, version: str) -> Path:
    """The archive of its sources."""
    folder = CACHE / f"{package}-{version}"
    if not any(folder.glob("*gz")):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        fetch = {
            "pip": [*pip, "--no-deps", "--no-binary", package, f"{package}=={version}"],
            "npm": ["npm", "pack", "--loglevel=error", f"{package}@{version}"],
        }[client]
        folder.mkdir(parents=True, exist_ok=True)
        # So that an interrupted download is not taken for the archive.
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run(
                fetch, cwd=scratch, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True
            )
            for archive in Path(scratch).glob("*gz"):
                archive.rename(folder / archive.name)
    return next(folder.glob("*gz"))


def commit(archive: Path, root: Path) -> None:
    """Replaces the tracked files by those of the archive."""
    git = ["git", "-C", str(root), "-c", "user.name=Bench", "-c", "user.email=bench@example.org"]
    sh(*git, "rm", "-rq", "--ignore-unmatch", ".")
    sh("tar", "-xzmf", archive, "--strip-components=1", "--no-same-owner", cwd=root)
    tops = {line.split("/")[1] for line in sh("tar", "-tzf", archive).splitlines() if "/" in line}
    sh(*git, "add", "--force", "--", *(tops - {""}))
    sh(*git, "commit", "-qm", archive.name)


def advice(daemon: Daemon, path: str) -> str:
    """Straight from the socket, since the client's reply leaves the advice out."""
    with dial(daemon.socket) as connection, connection.makefile("rb") as replies:
        request = {"command": "view", "path": path, "advise": True}
        connection.sendall(json.dumps(request).encode() + b"\n")
        reply = json.loads(replies.readline())
    if reply["is_error"]:
        raise RuntimeError(reply["content"])
    return str(reply.get("advice") or "")


def outcomes(rig: Rig, name: str) -> list[Outcome]:
    package, daemon = PACKAGES[name], Daemon(rig.root / name)
    old, new = (release(package["client"], name, package[age]) for age in ("old", "new"))
    notes = {f"/memories/{note['path']}": note for note in package["notes"]}
    sh("git", "init", "-q", daemon.root)
    commit(old, daemon.root)
    stop = [BINARY, "-C", str(daemon.root), "stop"]
    rig.callback(lambda: subprocess.run(stop, capture_output=True, check=False))
    daemon.run("mount", "--backend", "disk")
    for path, note in notes.items():
        call(daemon.client(), command="create", path=path, file_text=note["text"])
    # It waits until the citations are recorded.
    daemon.run("tidy")
    commit(new, daemon.root)
    missing: dict[str, list[str]] = {path: [] for path in notes}
    for finding in json.loads(daemon.run("tidy", "--json")):
        if finding["kind"] in ("missing_file", "missing_name"):
            missing[finding["path"]].append(finding["detail"])
    return [
        Outcome(note["path"], note["label"], missing[path], "changed since" in advice(daemon, path))
        for path, note in notes.items()
    ]


def share(marks: list[bool]) -> str:
    return f"{sum(marks)} ({sum(marks) / len(marks):.0%})" if marks else "0"


def row(title: str, notes: list[Outcome]) -> list[str]:
    true, gone, changed = (
        [it for it in notes if it.label == label] for label in ("true", "gone", "changed")
    )
    return [
        title,
        str(len(notes)),
        str(len(true)),
        share([bool(it.missing) for it in true]),
        str(len(gone)),
        share([bool(it.missing) for it in gone]),
        str(len(changed)),
        share([bool(it.missing) or it.has_changed for it in changed]),
        share([it.has_changed for it in true]),
    ]


def run(rig: Rig) -> None:
    found = {
        f"{name} {it['old']} to {it['new']}": outcomes(rig, name) for name, it in PACKAGES.items()
    }
    for title, notes in found.items():
        for it in notes:
            if it.label == "true" and it.missing:
                print(f"{title}: {it.note} is marked: {', '.join(it.missing)}", file=sys.stderr)
            elif it.label == "gone" and not it.missing:
                print(f"{title}: {it.note} is missed", file=sys.stderr)
    found["Total"] = [it for notes in found.values() for it in notes]
    head = ["Package", "Notes", "Still true", "Marked missing (goal: at most 2%)", "Gone", "Caught"]
    head += ["Changed", "Marked or labelled", 'True, but "changed since"']
    table(head, [row(title, notes) for title, notes in found.items()])
