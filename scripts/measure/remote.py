"""A sync through a git remote, beside plain git doing the same."""

import tempfile
from pathlib import Path

from .figures import alternate, ratio, spread, table, timed
from .rig import FILES, Rig, call, name, sh

ROUNDS = 5


def run(rig: Rig) -> None:
    remote, clone = rig.root / "remote.git", rig.root / "clone"
    sh("git", "config", "--global", "user.name", "Bench")
    sh("git", "config", "--global", "user.email", "bench@example.invalid")
    sh("git", "init", "--bare", remote)
    # As a URL, so that git sends a pack and does not link the files.
    url, daemon = remote.as_uri(), rig.daemon("disk")
    daemon.run("remote", "add", url)

    def join(_: int) -> float:
        other = rig.daemon("disk", files=0)
        seconds = timed(lambda: other.run("remote", "add", url))
        other.rest()
        other.run("stop")
        return seconds

    def plain_clone(_: int) -> float:
        return timed(
            lambda: sh("git", "clone", "-b", "memmount", url, Path(tempfile.mkdtemp(dir=rig.root)))
        )

    first = alternate({"memmount": join, "git": plain_clone}, ROUNDS)
    sh("git", "clone", "-b", "memmount", url, clone)

    def sync_one(number: int) -> float:
        path = f"/memories/{name(number)}"
        call(daemon.client(), command="insert", path=path, insert_line=0, insert_text="new")
        return timed(lambda: daemon.run("sync"))

    def push_one(number: int) -> float:
        (clone / name(number)).write_text("new\n")
        commit = ("git", "commit", "-am", "edit")
        return timed(
            lambda: (sh(*commit, cwd=clone), sh("git", "push", "origin", "HEAD:plain", cwd=clone))
        )

    one = alternate({"memmount": sync_one, "git": push_one}, 3 * ROUNDS)
    tip = sh("git", "rev-parse", "memmount", cwd=remote)
    idle = [timed(lambda: daemon.run("sync")) for _ in range(ROUNDS)]
    commits = sh("git", "rev-list", "--count", f"{tip.strip()}..memmount", cwd=remote).strip()
    rows = [
        [label, spread(it["memmount"]), spread(it["git"]), ratio(it["memmount"], it["git"])]
        for label, it in (
            ("The first sync; `git clone`", first),
            ("One change; `git commit` and `push`", one),
        )
    ]
    rows.append([f"Nothing to do: {commits} commits", spread(idle), "", ""])
    table([f"ms, {FILES:,} memories", "memmount", "git", "Ratio"], rows)
