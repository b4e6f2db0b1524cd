"""Random reads, writes, truncations and mappings of one file agree with fsx's model of it."""

import os

from .rig.run import HANG, SOURCES, execute, expect, say
from .rig.workspace import BACKENDS, workspace


def main(run):
    operations = run.size(300, 100_000)
    for backend in BACKENDS:
        with workspace(backend) as ws:
            ws.start()
            fsx = [f"{os.environ['STRESS_TOOLS']}/fsx", "-f", SOURCES / "fsx.toml", "-P", ws.home]
            options = ["-N", str(operations), "-S", str(run.seed), ws.mount / "file"]
            execute(*fsx, *options, timeout=HANG + operations / 10)
            last = (ws.mount / "file").read_bytes()
            # Until now the kernel's cache could have answered for the store.
            ws.kill()
            ws.start()
            expect((ws.mount / "file").read_bytes() == last, "the store holds another file")
            ws.check()
            ws.stop()
        say(f"{backend}: {operations:,} operations")
