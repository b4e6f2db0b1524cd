"""Plays a random story for each of many seeds, and prints the steps of those that fail."""

import os
from concurrent.futures import ThreadPoolExecutor
from subprocess import SubprocessError

from .run import expect, say


def play_seeds(run, part, play, counts, at_once):
    """`play` gets a seed and a list for its steps. `counts` is for a quick run and a long one."""

    def report(seed):
        steps = []
        try:
            play(seed, steps)
        except (AssertionError, OSError, SubprocessError) as fault:
            lines = [f"{number:5} {step}" for number, step in enumerate(steps, 1)]
            again = f"STRESS_SEED={seed} STRESS_SEEDS=1 scripts/stress {part}"
            return "\n".join([f"seed {seed} took these steps:", *lines, f"  {again}: {fault}"])
        return None

    seeds = range(run.seed, run.seed + int(os.environ.get("STRESS_SEEDS", run.size(*counts))))
    failed = []
    with ThreadPoolExecutor(at_once) as pool:
        for seed, fault in zip(seeds, pool.map(report, seeds), strict=True):
            if fault:
                say(fault)
                failed.append(seed)
    expect(not failed, f"{len(failed)} of {len(seeds)} seeds failed: {failed}")
    return len(seeds)
