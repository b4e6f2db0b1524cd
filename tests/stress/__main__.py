"""Runs the parts that scripts/stress names, and goes on after one that fails."""

import argparse
import importlib
import signal
import sys
import time
import traceback

from .rig.run import Impossible, Run, say


def passes(part, quick, seed):
    print(f"{part}:", flush=True)
    start = time.monotonic()
    try:
        importlib.import_module(f".{part}", __package__).main(Run(quick, seed))
    except Impossible as why:
        say(f"NOT RUN: {why}")
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        say(f"FAILED with STRESS_SEED={seed}")
        return False
    else:
        say(f"passed in {time.monotonic() - start:.0f} s")
    return True


parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true")
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("parts", nargs="+")
args = parser.parse_args()

# As exceptions, so that mounts and daemons are cleaned up.
for number in signal.SIGTERM, signal.SIGHUP:
    signal.signal(number, lambda number, _: sys.exit(128 + number))

print(f"seed {args.seed}", flush=True)
if failed := [part for part in args.parts if not passes(part, args.quick, args.seed)]:
    sys.exit(f"failed: {', '.join(failed)}")
