"""The memory tool, beside the one that Anthropic's SDK runs in its own process."""

from collections.abc import Callable
from functools import partial
from itertools import count
from statistics import median

from anthropic.lib.tools._beta_builtin_memory_tool import BetaLocalFilesystemMemoryTool

from .figures import alternate, ratio, spread, table, timed
from .rig import FILES, Daemon, Rig, call, name, sh, text, wait_until
from .writers import throughput

CALLS = 300

Send = Callable[..., object]
_serial = count(1_000_000)


def request(command: str, number: int) -> dict[str, object]:
    path, serial = f"/memories/{name(number)}", next(_serial)
    if command == "str_replace":
        new = f"v{serial} version"
        return {"command": command, "path": path, "old_str": "version", "new_str": new}
    if command == "create":
        path = f"/memories/d{number // 100}/new-{serial}.md"
        return {"command": command, "path": path, "file_text": text(serial)}
    return {"command": command, "path": path}


def latency(command: str, send: Send, round_: int, files: int = FILES) -> float:
    """The median of calls on files that no earlier round has read."""
    numbers = ((round_ * CALLS + at) * 37 % files for at in range(CALLS))
    requests = [request(command, number) for number in numbers]
    return median(timed(partial(send, **one)) for one in requests)


def latency_of(daemon: Daemon, command: str, round_: int, files: int = FILES) -> float:
    seconds = latency(command, partial(call, daemon.client()), round_, files)
    daemon.rest()
    return seconds


def run(rig: Rig) -> None:
    (rig.root / "sdk").mkdir()
    sh("cp", "-r", rig.corpus(), rig.root / "sdk/memories")
    sdk = BetaLocalFilesystemMemoryTool(str(rig.root / "sdk"))
    daemons = {backend: rig.daemon(backend) for backend in ("disk", "encrypted")}
    rows = []
    for command in ("view", "str_replace", "create"):
        subjects = {backend: partial(latency_of, it, command) for backend, it in daemons.items()}
        it = alternate({"SDK": partial(latency, command, lambda **one: sdk.call(one)), **subjects})
        speeds = [ratio(it["SDK"], it[backend]) for backend in daemons]
        times = [spread(samples, 1e6) for samples in it.values()]
        rows.append([f"`{command}`", *times, *speeds, ratio(it["encrypted"], it["disk"])])
    table(["µs", "SDK", *daemons, "SDK / disk", "SDK / encrypted", "encrypted / disk"], rows)


def settling(daemon: Daemon) -> list[str]:
    page, client = daemon.root / "AGENTS.md", daemon.client()

    def outward(number: int) -> float:
        inode = page.stat().st_ino
        call(client, command="create", path="/memories/a.md", file_text=f"agent-{number}")
        seconds = timed(lambda: wait_until(lambda: page.stat().st_ino != inode))
        daemon.rest()
        return seconds

    def inward(number: int) -> float:
        memory = daemon.memories / "a.md"
        edited = f"{memory.read_text()} person-{number}"
        page.write_text(page.read_text().replace(f"\n{memory.read_text()}\n", f"\n{edited}\n"))
        seconds = timed(lambda: wait_until(lambda: memory.read_text() == edited))
        daemon.rest()
        return seconds

    return [spread(samples) for samples in alternate({"out": outward, "in": inward}).values()]


def mirror(rig: Rig) -> None:
    small = rig.daemon("disk", "--mirror", "AGENTS.md", files=30)
    on, off = rig.daemon("disk", "--mirror", "AGENTS.md"), rig.daemon("disk")
    rows = [["30", *settling(small)], [f"{FILES:,}", *settling(on)]]
    table(["Memories", "ms until the mirror shows a change", "ms until an edit is a memory"], rows)
    it = alternate({"off": partial(throughput, [off]), "on": partial(throughput, [on])}, 3)
    row = [spread(it["off"], 1), spread(it["on"], 1), ratio(it["off"], it["on"])]
    table(["Writes a second, mirror off", "Mirror on", "Cost of a write, on / off"], [row])
