"""A daemon of branch format 1 runs on while another machine converts the branch."""

import shutil

from .history import shell
from .run import execute, expect
from .workspace import Workspace, workspace

WANTED = """\
./both.md:1 early
./both.md:2
./both.md:3 late
./corrected.md:right
./late.md:late
./name.md:renamed
"""


def expect_refused(ws: Workspace, when: str) -> None:
    done = ws.command("sync", check=False)
    is_clear = done.returncode == 1 and "upgrade this one" in done.stdout
    expect(is_clear, f"{when}, the old daemon's sync says: {done.stdout}")


def old_daemon_stops(backend: str, old: str, new: str) -> None:
    with workspace(backend) as early, workspace(backend) as late:
        remote = early.home / "remote.git"
        execute("git", "init", "--bare", remote)
        if backend == "encrypted":
            shutil.copy(early.home / "key", late.home / "key")
        for ws in early, late:
            ws.binary = old
            ws.start()
            ws.command("remote", "add", remote)
        shell(early, "for n in corrected deleted dropped renamed; do echo $n >$n.md; done")
        shell(early, "seq 3 >both.md")
        for ws in early, late:
            ws.command("sync")

        early.stop()
        early.binary = new
        early.start()
        shell(early, "sed -i '1s/$/ early/' both.md; echo right >corrected.md; rm deleted.md")
        early.command("sync")
        refs = execute("git", "-C", remote, "show-ref").stdout

        shell(late, "sed -i '3s/$/ late/' both.md; mv renamed.md name.md; rm dropped.md")
        expect_refused(late, "while it runs")
        late.kill()
        late.start()
        shell(late, "echo late >late.md")
        expect_refused(late, "after a restart")
        late.stop()
        expect(execute("git", "-C", remote, "show-ref").stdout == refs, "the old daemon has pushed")

        late.binary = new
        late.start()
        for ws in late, early:
            ws.command("sync")
            found = shell(ws, "grep -r '' . | sort").stdout
            expect(found == WANTED, f"after the upgrade, a machine has:\n{found}")
            ws.check()
