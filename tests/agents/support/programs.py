"""The interpreters, found before a test replaces PATH and HOME."""

import subprocess
import sys
from pathlib import Path

from .workspace import REPO

PYTHON_CLIENT = REPO / "clients/python"
TYPESCRIPT_CLIENT = REPO / "clients/typescript"
NODE = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()


def command_for(script: Path) -> list[str]:
    return [sys.executable if script.suffix == ".py" else NODE, str(script)]
