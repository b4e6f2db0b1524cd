"""This release is installed while daemons of the last one run, and takes over from them."""

import json
from contextlib import ExitStack

from .postgres import database
from .run import execute, expect, temporary_folder

KINDS = "disk", "memory", "encrypted", "postgres", "sealed postgres"
MAKE = """
$old --personal serve
$old mount $flags
[ -z "$remote" ] || { git init -q --bare "$remote"; $old remote add "$remote"; }
echo mine > memories/rule.md; $old pin rule.md
echo wrong > memories/fixed.md; echo right > memories/fixed.md
echo gone > memories/gone.md; rm memories/gone.md
$old call '{"command":"create","path":"/memories/new.md","file_text":"waits","agent":"codex"}'
$old call '{"command":"create","path":"/memories/@user/me.md","file_text":"me","agent":"codex"}'
[ -z "$remote" ] || $old sync
"""
LOOK = "$1 history /memories; $1 review | sort; grep -r '' memories | sort; $1 show @user/me.md"
GO_ON = """
$new review reject new.md; $new restore gone.md
echo later >> memories/rule.md
$new check
if [ -n "$remote" ]; then
    $new sync; mkdir ../second; cd ../second
    $new mount $flags; $new remote add "$remote"
fi
grep -r '' memories | sort
"""
WANTED = """\
memories/fixed.md:right
memories/gone.md:gone
memories/rule.md:later
memories/rule.md:mine
"""


def takes_over(kind: str, old: str, new: str) -> str:
    with ExitStack() as stack:
        home = stack.enter_context(temporary_folder())
        (home / "project").mkdir()
        (home / "key").write_text("the key that both machines of this run have")
        backend, is_shared = kind.removeprefix("sealed "), "postgres" in kind
        key = f"--key-file {home}/key" * (kind in ("encrypted", "sealed postgres"))
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "USER": "me", "old": old, "new": new}
        env |= {"flags": f"--backend {backend} {key}", "remote": f"{home}/r.git" * (not is_shared)}
        if is_shared:
            env["MEMMOUNT_POSTGRES_URL"] = stack.enter_context(database()).url

        def sh(script: str, *arguments: str) -> str:
            script = f"cd {home}/project\n{script}"
            return execute("sh", "-ec", script, "sh", *arguments, env=env).stdout

        def version(*flags: str) -> str:
            return json.loads(sh('$new "$@" status --json', *flags))["version"]

        stack.callback(
            sh, "$new unmount || true; $new --personal unmount || true; $new unmount --all"
        )
        sh(MAKE)
        before, last = sh(LOOK, old), version()
        sh("$new ls || true")
        if backend == "memory":
            expect(version() == last, "the only copy of the memories was dropped")
            expect(sh("cat memories/rule.md") == "mine\n", "the old daemon's mount is gone")
            sh("$new unmount; $new mount; $new sync")
            expect(sh("cat memories/fixed.md") == "right\n", "the remote has not refilled it")
            return f"the daemon of {last} stays until it is stopped"
        expect(last not in (version(), version("--personal")), "an old daemon was not replaced")
        after = sh(LOOK, new)
        expect(after == before, f"the store was:\n{before}\nand is:\n{after}")
        found = sh(GO_ON)
        expect(found.endswith(WANTED) and "new.md:" not in found, f"the work ended in:\n{found}")
        return f"the daemons of {last} are replaced, and the work goes on"
