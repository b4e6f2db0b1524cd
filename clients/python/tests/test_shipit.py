"""The drop-in for shipit_agent's ClaudeMemoryTool."""

from typing import Any

import pytest
import shipit_agent
from shipit_agent.llms import LLMResponse
from shipit_agent.models import ToolCall
from shipit_agent.tools import ToolContext, ToolOutput

from memmount.shipit import ClaudeMemoryTool
from support.commands import Command, create, insert, rename, view
from support.programs import PYTHON_CLIENT, command_for
from support.workspace import Workspace, files_in


class ScriptedModel:
    def __init__(self, *inputs: Command) -> None:
        self.inputs = list(inputs)
        self.seen = ""

    def complete(self, *, messages: list[Any], **options: Any) -> LLMResponse:
        self.seen = "\n".join([options.get("system_prompt") or "", *(m.content for m in messages)])
        if not self.inputs:
            return LLMResponse(content="Done.")
        return LLMResponse(tool_calls=[ToolCall("claude_memory", self.inputs.pop(0))])


def run(tool: ClaudeMemoryTool, command: Command) -> ToolOutput:
    return tool.run(ToolContext(prompt=""), **command)


def ok(tool: ClaudeMemoryTool, command: Command) -> str:
    output = run(tool, command)
    assert not output.metadata["is_error"], output.text
    return output.text


def test_an_agent_works_on_an_adopted_folder(workspace: Workspace):
    folder = workspace.root / "notes"
    folder.mkdir()
    (folder / "old.md").write_text("from before\n")
    tool = ClaudeMemoryTool(root_dir="notes", agent="shipper")
    model = ScriptedModel(
        view("old.md"), insert("old.md", "new", 1), rename("old.md", "d/a.md"), view("old.md")
    )
    result = shipit_agent.Agent(llm=model, tools=[tool], project_root=workspace.root).run("Go on.")

    missing = "The path /memories/old.md does not exist. Please provide a valid path."
    assert result.output == "Done."
    assert [it.is_error for it in result.tool_results] == [False, False, False, True]
    assert result.tool_results[-1].output == missing
    for text in (tool.prompt, "from before", missing):
        assert text in model.seen
    assert files_in(folder) == {"d": None, "d/a.md": b"from before\nnew\n"}
    assert workspace.status()["mountpoint"] == str(folder)
    assert workspace.actors("d/a.md")[0] == "shipper"


def test_the_example(workspace: Workspace):
    assert workspace.run(*command_for(PYTHON_CLIENT / "examples/shipit.py")) == "Noted.\n"
    assert (workspace.root / "memories/prefs.md").read_text() == "- uses tabs\n"


@pytest.mark.parametrize("options", [{}, {"root_dir": "a/b", "name": "notes", "prompt": "Hint"}])
def test_it_looks_like_the_original_and_creates_nothing(workspace: Workspace, options: Command):
    ours, original = ClaudeMemoryTool(**options), shipit_agent.ClaudeMemoryTool(**options)
    assert vars(original).items() <= vars(ours).items()
    assert ours.schema() == original.schema()
    assert list(workspace.root.iterdir()) == []

    ok(ours, create("a.md"))
    assert (original.root_dir / "a.md").exists()


def test_paths_are_read_as_the_original_reads_them(workspace: Workspace):
    tool = ClaudeMemoryTool(root_dir="notes")
    ok(tool, create("a.md", "hi"))
    for path in ("./a.md", "/memories/a.md", f"{tool.root_dir}/a.md"):
        assert ok(tool, view(path)).endswith("\thi")
    for path in (".", str(tool.root_dir)):
        assert ok(tool, view(path)).endswith("\t/memories/a.md")
    for path in ("", "../a.md", f"{tool.root_dir}2/a.md", f"{tool.root_dir}/../a.md"):
        assert run(tool, create(path)).metadata["is_error"]


@pytest.mark.parametrize("start", ["mount", "serve"])
def test_a_workspace_with_other_memories_is_refused(workspace: Workspace, start: str):
    workspace.memmount(start)
    wrong = ClaudeMemoryTool(root_dir="notes")
    ok(ClaudeMemoryTool(root_dir="memories"), view("."))
    ok(ClaudeMemoryTool(), view("."))
    assert f"in {workspace.root}/memories, not in" in run(wrong, create("a.md")).text
    assert workspace.status()["files"] == 0

    workspace.memmount("stop")
    assert run(wrong, create("a.md")).metadata["is_error"]
    assert not workspace.status()["running"]


def test_a_restart_on_another_folder_is_noticed(workspace: Workspace):
    tool = ClaudeMemoryTool(root_dir="notes")
    ok(tool, view("."))
    workspace.memmount("stop")
    (workspace.root / "other").mkdir()
    workspace.memmount("mount", "other")
    assert run(tool, create("a.md")).metadata["is_error"]
    assert workspace.status()["files"] == 0


def test_folders_elsewhere_get_their_own_workspaces(workspace: Workspace):
    for user in ("ann", "bob"):
        folder = workspace.base / user / "memories"
        ok(ClaudeMemoryTool(root_dir=folder), create(f"{user}.md"))
        assert files_in(folder) == {f"{user}.md": b""}
        assert workspace.status(folder.parent)["running"]
    assert list(workspace.root.iterdir()) == []


def test_a_running_daemon_needs_no_binary(workspace: Workspace):
    workspace.memmount("serve", "notes")
    workspace.uninstall()
    ok(ClaudeMemoryTool(root_dir="notes"), view("."))
    ok(ClaudeMemoryTool(socket=".memmount/tool.sock"), view("."))
    with pytest.raises(ValueError, match="not both"):
        ClaudeMemoryTool(root_dir="notes", socket=".memmount/tool.sock")
