"""Runs the parts of the benchmark that are named, or all."""

import signal
import sys

from . import (
    commands,
    files,
    footprint,
    growth,
    recall,
    remote,
    scale,
    search,
    stale,
    stalls,
    team,
    tenfold,
    tool,
    writers,
)
from .rig import Rig

PARTS = {
    "files": files.run,
    "tool": tool.run,
    "writers": writers.run,
    "mirror": tool.mirror,
    "search": search.by_words,
    "quality": search.quality,
    "meaning": search.by_meaning,
    "stale": stale.run,
    "mcp": commands.mcp,
    "recall": recall.run,
    "history": commands.history,
    "stalls": stalls.run,
    "space": footprint.space,
    "ram": footprint.ram,
    "syncs": growth.syncs,
    "saves": growth.saves,
    "renames": growth.renames,
    "appends": tenfold.appends,
    "tenfold": tenfold.run,
    "projects": footprint.projects,
    "scale": scale.run,
    "remote": remote.run,
    "team": team.run,
    "team-writes": team.writes,
    "distance": team.distance,
}

# As exceptions, so that mounts, daemons and servers are cleaned up.
for number in signal.SIGTERM, signal.SIGHUP:
    signal.signal(number, lambda number, _: sys.exit(128 + number))

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"no part is named {', '.join(unknown)}; choose from {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    with Rig() as rig:
        PARTS[name](rig)
