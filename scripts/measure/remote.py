"""A sync through a git remote, beside plain git doing the same."""

import shutil
import tempfile

from .figures import alternate, ratio, spread, table, timed
from .rig import FILES, SHRINK, Rig, call, name, sh

ROUNDS = 5
MEMORIES = FILES // SHRINK


def run(rig: Rig) -> None:
    remote, plain, clone = (rig.root / it for it in ("remote.git", "plain.git", "clone"))
    sh("git", "config", "--global", "user.name", "Bench")
    sh("git", "config", "--global", "user.email", "bench@example.invalid")
    for bare in remote, plain:
        sh("git", "init", "--bare", bare)
    # As a URL, so that git sends a pack and does not link the files.
    url, daemon = remote.as_uri(), rig.daemon("disk", files=MEMORIES)
    daemon.run("remote", "add", url)
    # Git gets the texts alone. On our branch it would pay for the lineages too.
    shutil.copytree(rig.corpus(MEMORIES), clone / "memories")
    sh("git", "init", "-b", "main", cwd=clone)
    # Or the first commit would start a repack, beside whoever is measured next.
    sh("git", "config", "gc.auto", "0", cwd=clone)
    sh("git", "add", ".", cwd=clone)
    sh("git", "commit", "-m", "texts", cwd=clone)
    sh("git", "repack", "-ad", cwd=clone)
    sh("git", "remote", "add", "origin", plain.as_uri(), cwd=clone)
    sh("git", "push", "origin", "main", cwd=clone)

    def join(_: int) -> float:
        other = rig.daemon("disk", files=0)
        seconds = timed(lambda: other.run("remote", "add", url))
        other.rest()
        other.run("stop")
        return seconds

    def plain_clone(_: int) -> float:
        folder = tempfile.mkdtemp(dir=rig.root)
        return timed(lambda: sh("git", "clone", "-b", "main", plain.as_uri(), folder))

    first = alternate({"memmount": join, "git": plain_clone}, ROUNDS)

    def sync_one(number: int) -> float:
        path = f"/memories/{name(number)}"
        call(daemon.client(), command="insert", path=path, insert_line=0, insert_text="new")
        return timed(lambda: daemon.run("sync"))

    def push_one(number: int) -> float:
        path = clone / "memories" / name(number)
        path.write_text("new\n" + path.read_text())
        commit = ("git", "commit", "-am", "edit")
        return timed(
            lambda: (sh(*commit, cwd=clone), sh("git", "push", "origin", "main", cwd=clone))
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
    table([f"ms, {MEMORIES:,} memories", "memmount", "git", "Ratio"], rows)
