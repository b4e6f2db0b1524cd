"""The brief, the tool hook and writes, in a project whose memories all cite its code."""

import itertools
import json
import subprocess
from collections.abc import Callable
from functools import partial

from memmount import Client

from .figures import alternate, ratio, spread, table, timed
from .rig import BINARY, FILES, Daemon, Rig, call, name, sh, text

SOURCES = 1000
WRITES = 1000
RUNS = 101


def source(number: int) -> str:
    return f"src/m{number % SOURCES // 20}/f{number % SOURCES}.py"


def citing(number: int) -> str:
    """One in twenty is tied to a path, and one in a hundred to a command."""
    scope = f'paths: ["src/m{number % 40}/**"]\n' * (number % 20 == 0)
    scope += f'commands: ["make step{number}"]\n' * (number % 100 == 0)
    cited = (
        f"`handle_{number % SOURCES}` is in {source(number)}, and {source(number + 7)} calls it."
    )
    return f"---\n{scope}---\n" * bool(scope) + f"{cited}\n{text(number)}"


def project(rig: Rig) -> Daemon:
    daemon = rig.daemon("disk", files=0)
    for number in range(SOURCES):
        path = daemon.root / source(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"def handle_{number}():\n    return 1\n" + f"# {text(number)}" * 4)
    (daemon.root / "README").touch()
    git = partial(sh, "git", "-c", "user.name=bench", "-c", "user.email=bench@", cwd=daemon.root)
    git("init", "-q")
    git("add", "src", "README")
    git("commit", "-qm", "first")
    client = daemon.client()
    for number in range(FILES):
        call(client, command="create", path=f"/memories/{name(number)}", file_text=citing(number))
    daemon.run("pin", name(0))
    daemon.run("tidy")
    daemon.rest()
    return daemon


def compare(head: list[str], ways: dict[str, Callable[[], object]]) -> None:
    def subject(work: Callable[[], object]) -> Callable[[int], float]:
        return lambda _: timed(work)

    samples = alternate({label: subject(way) for label, way in ways.items()}, RUNS)
    base = next(iter(samples.values()))
    table(head, [[label, spread(times), ratio(times, base)] for label, times in samples.items()])


def handoff(daemon: Daemon) -> None:
    """Each event comes from a file, so that the time is the hook's and not that of a writer in Python."""
    settings = daemon.root / ".memmount/config.toml"
    before = settings.read_text()
    settings.write_text(f"handoff = true\n{before}")

    def way(number: int, argument: str, **event: object) -> Callable[[], object]:
        path = daemon.root / f".git/event-{number}"
        path.write_text(json.dumps({"session_id": "one", **event}))

        def send() -> None:
            with path.open() as stdin:
                subprocess.check_output([BINARY, argument], stdin=stdin, cwd=daemon.root)

        return send

    prompt = {"hook_event_name": "UserPromptSubmit"}
    tool = {"hook_event_name": "PreToolUse"}
    large = "".join(f"{text(number)}\n" for number in range(1000))[: 1 << 20]
    events: dict[str, dict[str, object]] = {
        "A prompt": {**prompt, "prompt": text(1)},
        "A prompt of 1 MB": {**prompt, "prompt": large},
        "An edit": {**tool, "tool_name": "Edit", "tool_input": {"file_path": "README"}},
        "A command": {**tool, "tool_name": "Bash", "tool_input": {"command": "make"}},
        "An answer": {"hook_event_name": "Stop", "last_assistant_message": text(2)},
    }
    ways = {"`memmount --version`": way(0, "--version")}
    ways |= {label: way(at, "hook", **it) for at, (label, it) in enumerate(events.items(), 1)}
    compare(["A hook with handoff on", "ms", "Against `--version`"], ways)
    assert "make" in daemon.run("handoff")
    settings.write_text(before)


def run(rig: Rig) -> None:
    daemon, sessions = project(rig), itertools.count()

    def command(*args: str, stdin: str = "") -> str:
        return subprocess.check_output([BINARY, *args], input=stdin, text=True, cwd=daemon.root)

    def hook(event: str, tool: str = "", *, is_answered: bool, **fields: str) -> None:
        call = {"tool_name": tool, "tool_input": fields, "session_id": str(next(sessions))}
        said = command("hook", stdin=json.dumps({"hook_event_name": event, **call}))
        assert bool(said) == is_answered

    before = partial(hook, "PreToolUse")
    ways: dict[str, Callable[[], object]] = {
        "`memmount --version`": partial(command, "--version"),
        "Hook: a read with no notes": partial(
            before, "Read", file_path="README", is_answered=False
        ),
        "Hook: a command with none": partial(before, "Bash", command="make", is_answered=False),
        "Hook: a read with notes": partial(before, "Read", file_path=source(1), is_answered=True),
        "Hook: a command that it declines": partial(
            before, "Bash", command="make step100", is_answered=True
        ),
        "Hook: the brief": partial(hook, "SessionStart", is_answered=True),
        "`memmount brief`": partial(command, "brief"),
        "`memmount status`": partial(command, "status"),
    }
    compare([f"{FILES:,} memories", "ms", "Against `--version`"], ways)

    handoff(daemon)

    def writes(client: Client, make: Callable[[int], str], number: int) -> float:
        texts = [make(FILES + number * WRITES + at) for at in range(WRITES)]
        create = partial(call, client, command="create")
        daemon.rest()
        return timed(
            lambda: [
                create(path=f"/memories/{name(at)}", file_text=it) for at, it in enumerate(texts)
            ]
        )

    kinds = {"Citing nothing": text, "Citing two files and a name": citing}
    samples = alternate(
        {label: partial(writes, daemon.client(), it) for label, it in kinds.items()}
    )
    base = samples["Citing nothing"]
    rows = [[label, spread(it, 1e6 / WRITES), ratio(it, base)] for label, it in samples.items()]
    table(["A `create` of 2 KB", "µs", "Ratio"], rows)
