"""Every command whose work depends on the store, after ten times the files or the versions."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import median

from .figures import table, timed
from .rig import BINARY, SHRINK, Daemon, Rig, sh, text

SIZES = (1_000 // SHRINK, 10_000 // SHRINK)
GOAL = 15
ROUNDS = 3
LOG = "notes/log.md"
SECRET = "plum-7731-kiwi"
AGENTS = ("codex", "gemini-cli")

Timings = Iterator[tuple[str, float]]


def time_command(daemon: Daemon, *args: str, stdin: str = "") -> float:
    command = [BINARY, *args]
    run = partial(subprocess.run, command, cwd=daemon.root, input=stdin, capture_output=True)
    done: list[subprocess.CompletedProcess[str]] = []
    seconds = timed(lambda: done.append(run(text=True)))
    # `tidy` ends with 1 if it has findings.
    if done[0].returncode not in ((0, 1) if args[0] == "tidy" else (0,)):
        raise RuntimeError(f"{args}: {done[0].stdout[-500:]}{done[0].stderr}")
    if args[0] not in ("unmount", "stop"):
        daemon.rest(0.05)
    return seconds


def send(daemon: Daemon, requests: Iterable[dict[str, object]]) -> float:
    return time_command(daemon, "call", stdin="".join(f"{json.dumps(it)}\n" for it in requests))


def create(path: str, body: str, agent: str = AGENTS[0]) -> dict[str, object]:
    return {"command": "create", "path": f"/memories/{path}", "file_text": body, "agent": agent}


def entry(number: int) -> str:
    return f"- entry {number} about the build of the service and its tests\n"


def begin_log(daemon: Daemon) -> None:
    send(daemon, [create(LOG, f"The key is {SECRET}.\n")])


def append_by_tool(daemon: Daemon, count: int) -> float:
    def insert(number: int) -> dict[str, object]:
        where = {"path": f"/memories/{LOG}", "insert_line": number + 1, "agent": AGENTS[number % 2]}
        return {"command": "insert", "insert_text": entry(number), **where}

    begin_log(daemon)
    return send(daemon, map(insert, range(count)))


def append_on_mount(daemon: Daemon, count: int) -> float:
    def append() -> None:
        for number in range(count):
            with open(daemon.memories / LOG, "a") as file:
                file.write(entry(number))

    begin_log(daemon)
    return timed(append)


def path_of(number: int) -> str:
    """Half of the files share one folder, and the others have many."""
    return f"notes/n{number}.md" if number % 2 else f"notes/d{number // 20}/n{number}.md"


def create_files(daemon: Daemon, count: int) -> float:
    begin_log(daemon)
    bodies = (f"{text(number)}{SECRET}\n" for number in range(count))
    return send(daemon, (create(path_of(n), it, AGENTS[n % 2]) for n, it in enumerate(bodies)))


def reading(daemon: Daemon) -> Timings:
    changes = daemon.changes(LOG)
    middle = str(changes[len(changes) // 2])
    for line in (
        *("status", "ls", "brief", "search entry service", "log", "tidy", "check", "doctor"),
        *("review", "review --json", f"review show {LOG}", "history notes", f"history {LOG}"),
        *(f"blame {LOG}", f"diff {LOG}", "diff notes --after 1", f"show {LOG} --at={middle}"),
        *("export --to -", "export --to exported --force"),
    ):
        label = line.replace(f" {LOG}", " FILE").removesuffix(f"={middle}")
        yield f"`{label}`", median(time_command(daemon, *line.split()) for _ in range(ROUNDS))


def reversible(daemon: Daemon) -> Timings:
    for line in (
        *(f"undo --actor {AGENTS[0]} --since 1h", "review reject --all", "review accept --all"),
        *("restore notes --at 1", "pin notes", "mv notes moved", "rm notes", "clear --yes"),
        "import exported --into imported",
    ):
        label = f"`{line.removesuffix(' --since 1h')}`"
        # A verdict covers what `review` has last shown.
        daemon.run("review", "--json")
        yield label, time_command(daemon, *line.split())
        yield f"`undo` of {label}", time_command(daemon, "undo")
    yield "`write`", time_command(daemon, "write", "one.md", stdin="One more.\n")


def lasting(rig: Rig, daemon: Daemon) -> Timings:
    remote, other = daemon.root / "remote.git", daemon.root / "other"
    sh("git", "init", "-q", "--bare", remote)
    yield "`remote add`", time_command(daemon, "remote", "add", remote.as_uri(), "--yes")
    yield "`sync`", time_command(daemon, "sync")
    daemon.run("remote", "remove")
    yield "`redact --text`", time_command(daemon, "redact", "--text", "-", "--yes", stdin=SECRET)
    yield "`unmount`", time_command(daemon, "unmount")
    shutil.copytree(daemon.memories, other)
    for file in other.rglob("*.md"):
        file.write_text(f"{file.read_text()}One more line.\n")
    yield "`mount` on a folder whose files differ", time_command(daemon, "mount", other.name)
    daemon.run("unmount")
    yield "`mount --mirror`", time_command(daemon, "mount", "--mirror", "AGENTS.md")
    daemon.run("unmount")
    daemon.run("mount", "--no-mirror")
    yield (
        "`migrate`",
        time_command(daemon, "migrate", "--to", "encrypted", "--key-file", str(rig.key)),
    )
    yield "`redact FILE`", time_command(daemon, "redact", LOG, "--yes")


def measure(rig: Rig, fill: Callable[[Daemon, int], float], count: int) -> dict[str, float]:
    daemon = rig.daemon("disk", files=0)
    timings = {"The writes": fill(daemon, count)}
    daemon.rest()
    for group in reading(daemon), reversible(daemon), lasting(rig, daemon):
        timings.update(group)
    daemon.run("stop")
    return timings


def appends(rig: Rig) -> None:
    def seconds(start: str, fill: Callable[[Daemon, int], float], count: int) -> float:
        daemon = rig.daemon("disk", files=0, start=start)
        taken = fill(daemon, count)
        daemon.run("stop")
        return taken

    rows = []
    for label, start, fill in (
        ("On the mount", "mount", append_on_mount),
        ("By the tool", "mount", append_by_tool),
        ("By the tool, under `serve`", "serve", append_by_tool),
    ):
        few, many = (median(seconds(start, fill, n) for _ in range(ROUNDS)) for n in SIZES)
        rows.append([label, f"{few * 1000:,.0f}", f"{many * 1000:,.0f}", f"{many / few:.1f}"])
    table(["ms of appends to one file", *(f"{size:,}" for size in SIZES), "Ratio"], rows)


def run(rig: Rig) -> None:
    fills = {"files": create_files, "versions": append_by_tool}
    timings = {kind: [measure(rig, fill, n) for n in SIZES] for kind, fill in fills.items()}
    rows, over = [], []
    for label in timings["files"][0]:
        rows.append(row := [label])
        for kind, (few, many) in timings.items():
            ratio = many[label] / few[label]
            row += [f"{few[label] * 1000:,.0f}, {many[label] * 1000:,.0f}", f"{ratio:.1f}"]
            if ratio > GOAL:
                over.append([label, kind, f"{ratio:.1f}"])
    sizes = " and ".join(f"{size:,}" for size in SIZES)
    table(["Command", *(it for kind in fills for it in (f"ms at {sizes} {kind}", "Ratio"))], rows)
    table([f"Over {GOAL} times", "With many", "Ratio"], over or [["Nothing", "", ""]])
