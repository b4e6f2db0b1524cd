"""A private PostgreSQL, a relay to it, and pgbench. Daemons use whichever was started last."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from .rig import Rig, sh, text
from .writers import SECONDS

SERVER = Path(__file__).parent.parent / "postgres"


def start_server(rig: Rig) -> str:
    folder = rig.enter_context(tempfile.TemporaryDirectory())
    url = sh(SERVER, "start", folder).strip()
    rig.callback(sh, SERVER, "stop", folder)
    os.environ["MEMMOUNT_POSTGRES_URL"] = url
    return url


def start_relay(rig: Rig, url: str, round_trip: float) -> tuple[str, subprocess.Popen[str]]:
    port = urlsplit(url).port
    command = [sys.executable, "-m", "measure.relay", str(port), str(round_trip)]
    relay = rig.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    rig.callback(relay.kill)
    assert relay.stdout
    url = url.replace(f":{port}/", f":{int(relay.stdout.readline())}/")
    os.environ["MEMMOUNT_POSTGRES_URL"] = url
    return url, relay


def pgbench(rig: Rig, url: str, clients: int, _: int, threads: int = 1) -> float:
    bin_, script = Path(sh(SERVER, "bin").strip()), rig.root / "insert.sql"
    sh(bin_ / "psql", url, "-c", "CREATE TABLE IF NOT EXISTS peer (id serial PRIMARY KEY, t text)")
    script.write_text(f"INSERT INTO peer (t) VALUES ('{text(0)}')")
    options = f"-n -M prepared -c {clients} -j {threads} -T {SECONDS}".split()
    said = sh(bin_ / "pgbench", *options, "-f", script, url)
    return float(re.findall(r"tps = ([\d.]+)", said)[0])
