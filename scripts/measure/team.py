"""One store on PostgreSQL, with several daemons."""

import os
import re
import tempfile
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from .figures import alternate, ratio, spread, table, timed
from .files import RG, Subject, warm
from .rig import Daemon, Rig, call, sh, text, wait_until
from .tool import WRITING_SECONDS, throughput

SERVER = Path(__file__).parent.parent / "postgres"
CHANGES = 300


def start_server(rig: Rig) -> str:
    folder = rig.enter_context(tempfile.TemporaryDirectory())
    url = sh(SERVER, "start", folder).strip()
    rig.callback(sh, SERVER, "stop", folder)
    os.environ["MEMMOUNT_POSTGRES_URL"] = url
    return url


def delays(one: Daemon, other: Daemon) -> list[float]:
    """From the start of a tool call until the other mount has its text."""
    client, file = one.client(), other.memories / "seen.md"

    def change(new: str) -> None:
        call(client, command="create", path="/memories/seen.md", file_text=new)
        wait_until(lambda: file.exists() and file.read_text() == new)

    return [timed(partial(change, text(number))) for number in range(CHANGES)]


def pgbench(rig: Rig, url: str, clients: int, _: int) -> float:
    bin_, script = Path(sh(SERVER, "bin").strip()), rig.root / "insert.sql"
    sh(bin_ / "psql", url, "-c", "CREATE TABLE IF NOT EXISTS peer (id serial PRIMARY KEY, t text)")
    script.write_text(f"INSERT INTO peer (t) VALUES ('{text(0)}')")
    options = f"-n -M prepared -c {clients} -T {WRITING_SECONDS}".split()
    said = sh(bin_ / "pgbench", *options, "-f", script, url)
    return float(re.findall(r"tps = ([\d.]+)", said)[0])


def run(rig: Rig) -> None:
    url = start_server(rig)
    first, second = rig.daemon("postgres"), rig.daemon("postgres", files=0)
    seen = delays(first, second)
    row = (f"{1000 * it:.1f}" for it in (median(seen), quantiles(seen, n=20)[-1], max(seen)))
    table(["ms until another mount shows a change: median", "95%", "Most"], [row])

    readers = {"disk": rig.daemon("disk"), "postgres": second}
    it = alternate({k: partial(warm, RG, Subject(v.memories)) for k, v in readers.items()})
    cells = [*map(spread, it.values()), ratio(it["postgres"], it["disk"])]
    table(["ms of a warm `rg`: disk", "postgres", "Ratio"], [cells])

    rows = []
    for count in (1, 3, 10):
        daemons = [rig.daemon("postgres", "--store", f"of-{count}", files=0) for _ in range(count)]
        peer = partial(pgbench, rig, url, count)
        it = alternate({"ours": partial(throughput, daemons), "pgbench": peer}, 3)
        rates = (spread(samples, 1) for samples in it.values())
        rows.append([str(count), *rates, ratio(it["ours"], it["pgbench"])])
        for daemon in daemons:
            daemon.run("stop")
    table(["Daemons, or clients", "Writes a second", "pgbench", "Ratio"], rows)
