"""The examples for Anthropic's tool runners, against a scripted model."""

from pathlib import Path

import pytest

from support.api import ANSWER, scripted_api
from support.commands import create, delete, insert, rename, replace, view
from support.programs import PYTHON_CLIENT, TYPESCRIPT_CLIENT, command_for
from support.workspace import Workspace, files_in

A, B = "/memories/a.md", "/memories/prefs/b.md"
EXAMPLES = [
    PYTHON_CLIENT / "examples/tool_runner.py",
    PYTHON_CLIENT / "examples/tool_runner_async.py",
    TYPESCRIPT_CLIENT / "examples/tool-runner.mjs",
]

pytestmark = pytest.mark.parametrize("example", EXAMPLES, ids=lambda it: it.name)


def test_the_model_gets_the_exact_replies(workspace: Workspace, example: Path):
    turns = [
        [create(A, "spaces\n"), replace(A, "spaces", "tabs\u2028only")],
        # Models send numbers as strings.
        [insert(A, "# Style", "0")],
        [rename(A, B), view(B)],
        [view(A), delete("/memories")],
        [create(A), delete(A)],
    ]
    with scripted_api(*turns) as api:
        assert workspace.run(*command_for(example), **api.env) == f"{ANSWER}\n"

    edited = "The memory file has been edited. Here is the snippet showing the change"
    lines = "     1\t# Style\n     2\ttabs\u2028only\n     3\t"
    assert api.requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert api.results() == [
        (f"File created successfully at: {A}", False),
        (f"{edited} (with line numbers):\n     1\ttabs\u2028only\n     2\t", False),
        (f"The file {A} has been edited.", False),
        (f"Successfully renamed {A} to {B}", False),
        (f"Here's the content of {B} with line numbers:\n{lines}", False),
        (f"The path {A} does not exist. Please provide a valid path.", True),
        ("Error: Cannot delete the /memories directory itself", True),
        (f"File created successfully at: {A}", False),
        (f"Successfully deleted {A}", False),
    ]
    assert files_in(workspace.root / "memories") == {
        "prefs": None,
        "prefs/b.md": "# Style\ntabs\u2028only\n".encode(),
    }
    assert set(workspace.actors(B)) == {"example"}


def test_the_model_is_told_when_there_is_no_daemon(workspace: Workspace, example: Path):
    workspace.uninstall()
    with scripted_api([view()]) as api:
        workspace.run(*command_for(example), **api.env)
    [(content, is_error)] = api.results()
    assert is_error
    assert "`memmount` is not on PATH" in content
