"""One store on PostgreSQL, with several daemons."""

from functools import partial
from statistics import median, quantiles

from .figures import Samples, alternate, ratio, spread, table, timed
from .files import RG, Subject, warm
from .rig import Daemon, Rig, call, text, wait_until
from .server import pgbench, start_relay, start_server
from .writers import Client, mount_writer, throughput, tool_writer

CHANGES = 300
ROUND_TRIP = 0.020
DOORS = {"tool": tool_writer, "mount": mount_writer}


def delays(one: Daemon, other: Daemon) -> list[float]:
    """From the start of a tool call until the other mount has its text."""
    client, file = one.client(), other.memories / "seen.md"

    def change(new: str) -> None:
        call(client, command="create", path="/memories/seen.md", file_text=new)
        wait_until(lambda: file.exists() and file.read_text() == new)

    return [timed(partial(change, text(number))) for number in range(CHANGES)]


def run(rig: Rig) -> None:
    start_server(rig)
    first, second = rig.daemon("postgres"), rig.daemon("postgres", files=0)
    seen = delays(first, second)
    row = (f"{1000 * it:.1f}" for it in (median(seen), quantiles(seen, n=20)[-1], max(seen)))
    table(["ms until another mount shows a change: median", "95%", "Most"], [row])

    readers = {"disk": rig.daemon("disk"), "postgres": second}
    it = alternate({k: partial(warm, RG, Subject(v.memories)) for k, v in readers.items()})
    cells = [*map(spread, it.values()), ratio(it["postgres"], it["disk"])]
    table(["ms of a warm `rg`: disk", "postgres", "Ratio"], [cells])


def beside_pgbench(
    rig: Rig, url: str, daemons: list[Daemon], writer: Client, threads: int = 1
) -> Samples:
    ours = partial(throughput, daemons, client=writer)
    peer = partial(pgbench, rig, url, len(daemons), threads=threads)
    return alternate({"ours": ours, "pgbench": peer}, 3)


def cells(it: Samples) -> list[str]:
    return [spread(it["ours"], 1), spread(it["pgbench"], 1), ratio(it["ours"], it["pgbench"])]


def writes(rig: Rig) -> None:
    url, rows = start_server(rig), []
    cases = [(1, 1, "tool"), (1, 8, "tool"), (1, 8, "mount"), (3, 1, "tool"), (10, 1, "tool")]
    for number, (hosts, each, door) in enumerate(cases):
        daemons = [rig.daemon("postgres", "--store", f"s{number}", files=0) for _ in range(hosts)]
        it = beside_pgbench(rig, url, daemons * each, DOORS[door])
        rows.append([str(hosts), str(each), door, *cells(it)])
        for daemon in daemons:
            daemon.run("stop")
    table(["Hosts", "Writers on each", "Door", "Writes a second", "pgbench", "Ratio"], rows)


def distance(rig: Rig) -> None:
    url, _ = start_relay(rig, start_server(rig), ROUND_TRIP)
    daemon, rows = rig.daemon("postgres", files=0), []
    for door, count in ("tool", 1), ("tool", 8), ("mount", 8):
        # One thread of pgbench would spend most of its time connecting the clients in turn.
        it = beside_pgbench(rig, url, [daemon] * count, DOORS[door], threads=count)
        rows.append([door, str(count), *cells(it)])
    head = [f"Door, at a round trip of {ROUND_TRIP * 1000:.0f} ms", "Writers", "Writes a second"]
    table([*head, "pgbench", "Ratio"], rows)
