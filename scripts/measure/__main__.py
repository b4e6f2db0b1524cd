"""Runs the parts of the benchmark that are named, or all."""

import sys

from . import commands, files, scale, team, tool
from .rig import Rig

PARTS = {
    "files": files.run,
    "tool": tool.run,
    "mirror": tool.mirror,
    "search": commands.search,
    "brief": commands.brief,
    "history": commands.history,
    "scale": scale.run,
    "team": team.run,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"no part is named {', '.join(unknown)}; choose from {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    with Rig() as rig:
        PARTS[name](rig)
