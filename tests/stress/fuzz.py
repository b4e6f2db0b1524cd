"""The parsers hold the properties in tests/fuzz on whatever libFuzzer makes of the seeds."""

import os
import re
from pathlib import Path

from .rig.run import HANG, SOURCES, execute, say, temporary_folder

CRATE = SOURCES.parent / "fuzz"
SECONDS = 120


def main(run):
    for seeds in sorted((CRATE / "seeds").iterdir()):
        target, finds = seeds.name, CRATE / "artifacts" / seeds.name
        finds.mkdir(parents=True, exist_ok=True)
        with temporary_folder() as corpus:
            output = execute(
                Path(os.environ["STRESS_FUZZERS"], target),
                corpus,
                seeds,
                run.size("-runs=3000", f"-max_total_time={SECONDS}"),
                f"-seed={run.seed}",
                f"-timeout={HANG}",
                f"-artifact_prefix={finds}/",
                timeout=SECONDS + 2 * HANG,
            ).stdout
        runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", output).groups()
        say(f"{target}: {int(runs):,} inputs, {int(edges):,} edges")
