"""A varied history, and all that a user can see of it."""

import hashlib
import json
import operator
import subprocess
from itertools import takewhile
from random import Random
from typing import Any

from .run import HANG, Run, execute, expect
from .workspace import Workspace

SECRET = "a-password-that-was-redacted"
# By a shell with a deadline, so that a mount that hangs fails the run.
STEPS = f"""
    mkdir -p notes/deep empty gone .git
    echo one >notes/é.md; echo two >>notes/é.md; sed -i s/one/three/ notes/é.md
    echo same >twin-a.md; echo same >twin-b.md; : >blank.md
    echo 'exit 0' >run.sh; chmod 755 run.sh; ln -s notes/é.md link
    echo deep >notes/deep/a.md; mv notes/deep notes/moved; mv twin-b.md twin-c.md
    echo a >gone/a.md; echo b >gone/b.md; rm -r gone
    echo scratch >.git/HEAD
    echo {SECRET} >keys.md; echo 'no keys' >keys.md
    cp ~/text log.md; cp ~/binary binary
    dd if="$HOME/text" of=binary bs=4096 count=1 seek=100 conv=notrunc status=none
    for n in 1 2 3; do echo "synced $n"; sync synced.md; done >synced.md
"""
# `ls` does not name these.
FORMER_PATHS = "gone/a.md", "gone/b.md", "twin-b.md", "notes/deep/a.md", "draft.md"

View = dict[str, Any]


def shell(ws: Workspace, script: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    return execute("sh", "-ec", f"cd '{ws.mount}'\n{script}", env=ws.env, check=check)


def make_history(ws: Workspace, run: Run) -> None:
    random = Random(run.seed)
    lines = (f"{n} {random.randbytes(20).hex()}\n" for n in range(21_500))
    (ws.home / "text").write_text("".join(lines))
    (ws.home / "binary").write_bytes(random.randbytes(run.size(2, 20) * 1_000_000))
    shell(ws, STEPS)
    shell(ws, f'for n in $(seq {run.size(4, 30)}); do echo "line $n" >>log.md; done')
    with ws.client() as client:
        client.do("create", "draft.md", file_text="a\nb\nc\n", agent="claude-code")
        client.do("str_replace", "draft.md", old_str="b", new_str="B", agent="codex")
        paths = {"old_path": "/memories/draft.md", "new_path": "/memories/plan.md"}
        expect(not client.ask({"command": "rename", **paths})["is_error"], "no rename")
        client.do("insert", "log.md", insert_line=10_000, insert_text="in the middle\n")
        client.do("delete", "twin-a.md")
    ws.command("undo")
    for command in ("pin", "notes"), ("pin", "plan.md"), ("unpin", "notes/moved"):
        ws.command(*command)
    ws.command("redact", "keys.md", "--yes")
    shell(ws, "echo last >>notes/é.md")


def show(ws: Workspace, path: str, change: int) -> str:
    command = [ws.binary, "-C", ws.root, "show", path, "--at", str(change)]
    done = subprocess.run(command, env=ws.env, capture_output=True, timeout=HANG, check=False)
    expect(SECRET.encode() not in done.stdout, f"{path} shows the redacted text")
    if done.returncode == 0:
        return hashlib.sha256(done.stdout).hexdigest()
    return "redacted" if b"erased" in done.stderr else f"exit code {done.returncode}"


def look(ws: Workspace) -> View:
    def ask(*arguments: str) -> Any:
        return json.loads(ws.command(*arguments, "--json").stdout)

    kept = "size", "modified", "pinned"
    files = {file["path"]: {key: file[key] for key in kept} for file in ask("ls")}
    listing = "find . -mindepth 1 -printf '%p %y %m %l\\n'; find . -type f -exec sha256sum {} +"
    view = {"ls": files, "the mount": sorted(shell(ws, listing).stdout.splitlines())}
    view["history /memories"] = ask("history", "/memories")
    for path in [*files, *FORMER_PATHS]:
        versions = view[f"history {path}"] = ask("history", path)
        expect(versions, f"{path} has no history")
        for version in versions:
            # Under the name that it had then, and under this one.
            for name in {path, version["path"]}:
                view[f"show {name} --at {version['change']}"] = show(ws, name, version["change"])
    expect("redacted" in view.values(), "no version is redacted")
    return view


def expect_same(found: View, wanted: View, when: str) -> None:
    for key in [*wanted, *found]:
        new, old = (json.dumps(view.get(key), sort_keys=True) for view in (found, wanted))
        equal = sum(takewhile(bool, map(operator.eq, new, old)))
        start = max(0, equal - 200)
        part = slice(start, start + 500)
        expect(new == old, f"{when}, `{key}` differs:\n  was {old[part]}\n  is  {new[part]}")
