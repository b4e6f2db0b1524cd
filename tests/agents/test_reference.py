"""Random commands give the same replies and files as Anthropic's local file system tool.

Every deliberate difference is a named function or table here. Anything else fails.
"""

import os
import random
import re
from collections.abc import Callable
from pathlib import Path

import pytest
from anthropic.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from memmount import Client
from support.commands import Command, create, delete, insert, rename, replace, view
from support.workspace import Workspace, files_in

SEEDS = int(os.environ.get("MEMMOUNT_TEST_SEEDS", "8"))
STEPS = 400
NAMES = ["a.md", "B.md", "d", "d.md", "é 50%25", ".hidden", "node_modules"]
PIECES = ["a", "aa", "b", "cat", "記憶", " ", "\t", "\n", "\n", "\n\n", "\r\n", "\x0c", "\u2028"]
BAD_PATHS = ["/etc", "a.md", "", "/memories/../x", "/memoriesX", "/memories/d/../a.md"]

Outcome = tuple[str, bool]


def random_command(rng: random.Random, root: Path) -> Command:
    existing = sorted(files_in(root))

    def path(reuse: float) -> str:
        if rng.random() < 0.06:
            return rng.choice(["/memories", "/memories/", "/memories", *BAD_PATHS])
        if existing and rng.random() < reuse:
            spelling = rng.choice(["/memories/"] * 8 + ["/memories//", "/memories/./"])
            return spelling + rng.choice(existing)
        return "/memories/" + "/".join(rng.choices(NAMES, k=rng.randint(1, 3)))

    def text(most: int) -> str:
        return "".join(rng.choices(PIECES, k=rng.randint(0, most)))

    target = path(0.9)
    content = text_at(root, target) or text(3)
    start = rng.randrange(len(content) + 1)
    choices = [
        (4, create(path(0.2), text(rng.choice([20, 20, 20, 900])))),
        (2, view(target)),
        (1, view()),
        (2, view(target) | {"view_range": [rng.randint(-1, 5), rng.randint(-1, 9)]}),
        (4, replace(target, content[start : start + rng.randint(0, 6)], text(4))),
        (4, insert(target, text(4), rng.randint(-1, 5))),
        (2, rename(target, path(0.2))),
        (1, delete(target)),
    ]
    return rng.choices([it for _, it in choices], [weight for weight, _ in choices])[0]


def place(root: Path, path: str) -> Path:
    return root / path.removeprefix("/memories").lstrip("/")


def text_at(root: Path, path: str) -> str | None:
    is_file = path not in BAD_PATHS and place(root, path).is_file()
    return place(root, path).read_bytes().decode() if is_file else None


def paths_of(command: Command) -> list[str]:
    return [command[it] for it in ("path", "old_path", "new_path") if it in command]


def lines_in(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n") and text != "")


# Commands that only memmount refuses, with a part of its reply. The SDK is not given them.


def dot_dot(command: Command, _: str | None) -> str | None:
    paths = paths_of(command)
    if any(".." in it for it in paths):
        return "would escape" if sum(it in BAD_PATHS for it in paths) == 1 else "Path "
    return None


def memories_as_a_mere_prefix(command: Command, _: str | None) -> str | None:
    return "Path must start with /memories, got: " if "/memoriesX" in paths_of(command) else None


def range_that_selects_nothing(command: Command, text: str | None) -> str | None:
    if text is None or "view_range" not in command:
        return None
    (first, last), count = command["view_range"], text.count("\n") + 1
    if max(first, 1) <= (count if last == -1 else min(last, count)):
        return None
    return (
        f"Error: Invalid `view_range` parameter: [{first}, {last}]. "
        f"It should be within the range of lines of the file: [1, {count}]"
    )


def empty_old_str(command: Command, text: str | None) -> str | None:
    return "`old_str`" if command.get("old_str") == "" and text is not None else None


def overlapping_matches(command: Command, text: str | None) -> str | None:
    old = command.get("old_str")
    if old and text and text.count(old) == 1 and text.find(old) != text.rfind(old):
        return f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: "
    return None


REFUSALS: list[Callable[[Command, str | None], str | None]] = [
    dot_dot,
    memories_as_a_mere_prefix,
    range_that_selects_nothing,
    empty_old_str,
    overlapping_matches,
]


# Commands that do something else in memmount. These steer the SDK's tool to the same result.


def create_overwrites(command: Command, root: Path) -> None:
    if command["command"] == "create" and text_at(root, command["path"]) is not None:
        place(root, command["path"]).unlink()


def insert_past_the_final_newline_appends(command: Command, text: str | None) -> Command:
    shown_empty_line = text is not None and (text == "" or text.endswith("\n"))
    if shown_empty_line and command.get("insert_line") == lines_in(text) + 1:
        return command | {"insert_line": lines_in(text)}
    return command


def insert_keeps_every_other_byte(command: Command, text: str, file: Path) -> None:
    """The SDK drops all final newlines of the text, and adds or drops one at the file's end."""
    new = command["insert_text"]
    lines = text.removesuffix("\n").split("\n") if text else []
    lines.insert(command["insert_line"], new.removesuffix("\n"))
    unterminated = text != "" and not text.endswith("\n")
    if new.endswith("\n\n") or unterminated or lines[-1] == "":
        file.write_bytes(("\n".join(lines) + ("" if unterminated else "\n")).encode())


def follows_the_files_line_ends(command: Command, text: str | None) -> bool:
    """The SDK is given such a file with LFs, and the results are compared without their CRs."""
    is_edit = command["command"] in ("insert", "str_replace")
    return is_edit and "\r\n" in (text or "") and "\r" not in command.get("old_str", "")


def errors_change_nothing(root: Path, before: set[str]) -> None:
    """A failed rename in the SDK leaves the destination's new parents behind."""
    for name in sorted(files_in(root).keys() - before, reverse=True):
        (root / name).rmdir()


# Replies that are worded differently.


def documented_listing(content: str, path: str) -> str:
    """It leaves out node_modules, echoes the caller's spelling, and gives every folder 4K."""
    header, _, *rows = content.split("\n")
    listed = [header.removesuffix(":") + " and node_modules:", f"4K\t{path}"]
    for size, shown in (it.split("\t") for it in rows):
        below = Path(shown).relative_to(os.path.normpath(path))
        if "node_modules" not in below.parts:
            size, end = ("4K", "/") if shown.endswith("/") else (size, "")
            listed.append(f"{size}\t{path.rstrip('/')}/{below}{end}")
    return "\n".join(listed)


def each_line_named_once(content: str) -> str:
    return re.sub(r"(?<=[:,] )(\d+)(?:, \1)+(?=[,.])", r"\1", content)


MISSING = "Error: The path {path} does not exist"
MISSING_FILE = f"{MISSING}. Please provide a valid path."
MISSING_SOURCE = "Error: The path {old_path} does not exist"
INTO_ITSELF = "Error: Cannot move {old_path} into itself"
ROOT_RENAME = "Error: Cannot rename the /memories directory itself"
TAKEN = "Error: The destination {new_path} already exists"
BAD_LINE = (
    "Error: Invalid `insert_line` parameter: {insert_line}. "
    "It should be within the range of lines of the file: [0, {lines}]"
)
FILE_AS_FOLDER = "Error: {file_above} is not a directory"

# A command and the start of the SDK's error, and the documented errors that may stand for it.
DOCUMENTED_ERRORS = {
    ("view", "memory: not a directory"): [MISSING_FILE.removeprefix("Error: ")],
    ("create", "memory: already exists"): ["Error: The path {path} is a directory"],
    ("create", "memory: not a directory"): [FILE_AS_FOLDER],
    ("str_replace", "The path"): [MISSING_FILE],
    ("str_replace", "memory: not a"): [MISSING_FILE],
    ("insert", "The path"): [MISSING],
    ("insert", "memory: not a"): [MISSING],
    ("insert", "Invalid `insert_line`"): [BAD_LINE],
    ("delete", "The path"): [MISSING],
    ("delete", "memory: not a directory"): [MISSING],
    ("delete", "memory: not a path"): ["Error: Cannot delete the /memories directory itself"],
    ("rename", "memory: no such file"): [MISSING_SOURCE],
    ("rename", "memory: already exists"): [TAKEN],
    ("rename", "memory: not a path"): [ROOT_RENAME],
    ("rename", "memory: not a directory"): [MISSING_SOURCE, INTO_ITSELF, FILE_AS_FOLDER],
    ("rename", "memory: file system error (EINVAL)"): [INTO_ITSELF],
}


def documented_errors(command: Command, root: Path, content: str) -> list[str]:
    target = paths_of(command)[-1]
    files_above = (it for it in Path(target).parents if place(root, str(it)).is_file())
    facts = {"lines": lines_in(text_at(root, target) or ""), "file_above": next(files_above, None)}
    for (name, start), errors in DOCUMENTED_ERRORS.items():
        if name == command["command"] and content.startswith(start):
            return [it.format(**command, **facts) for it in errors]
    return [each_line_named_once(content)]


def check(
    command: Command, ours: Outcome, sdk: BetaLocalFilesystemMemoryTool, ignored: str = ""
) -> None:
    root, path = sdk.memory_root, command.get("path", "")
    text = text_at(root, path)
    if refusal := next(filter(None, (rule(command, text) for rule in REFUSALS)), None):
        assert ours[1] and refusal in ours[0]
        return
    create_overwrites(command, root)
    command = insert_past_the_final_newline_appends(command, text)
    before = set(files_in(root))
    try:
        content = sdk.call(command)
    except ToolError as error:
        assert ours in [(it, True) for it in documented_errors(command, root, error.content)]
        errors_change_nothing(root, before)
        return
    if command["command"] == "insert":
        insert_keeps_every_other_byte(command, text, place(root, path))
    if content.startswith("Here're"):
        content = documented_listing(content, path)
    assert (ours[0].replace(ignored, ""), ours[1]) == (content.replace(ignored, ""), False)


def check_without_crs(
    command: Command, ours: Outcome, sdk: BetaLocalFilesystemMemoryTool, our_root: Path
) -> None:
    file, our_bytes = (
        place(sdk.memory_root, command["path"]),
        place(our_root, command["path"]).read_bytes(),
    )
    before = file.read_bytes()
    file.write_bytes(before.replace(b"\r\n", b"\n"))
    check(command, ours, sdk, ignored="\r")
    assert our_bytes.replace(b"\r", b"") == file.read_bytes().replace(b"\r", b"")
    file.write_bytes(before if ours[1] else our_bytes)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_commands(workspace: Workspace, seed: int):
    rng, client = random.Random(seed), Client()
    sdk = BetaLocalFilesystemMemoryTool(str(workspace.base / "sdk"))
    for step in range(STEPS):
        command = random_command(rng, sdk.memory_root)
        reply = client.call(command)
        print(step, command)
        ours = reply.content, reply.is_error
        if follows_the_files_line_ends(command, text_at(sdk.memory_root, command.get("path", ""))):
            check_without_crs(command, ours, sdk, workspace.root / "memories")
        else:
            check(command, ours, sdk)
        assert files_in(workspace.root / "memories") == files_in(sdk.memory_root)
