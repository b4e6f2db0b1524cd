"""One real agent carries on where another has stopped."""

import json

import pytest
from test_real_agents import case

from support import model
from support.agents import Claude, Codex, Copilot, Gemini, Opencode, Opencode2, Qwen

TASK = "Teach the parser about quokkas"
COMMAND = "echo checking-the-parser"


@pytest.fixture
def project(workspace):
    workspace.run("git", "init", "-q")
    return workspace


def connected(project, kind):
    agent = kind(project)
    agent.connect("--handoff")
    return agent


def trails(project):
    return json.loads(project.memmount("handoff", "--list", "--json"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        case(Claude, Claude),
        case(Claude, Codex),
        case(Codex, Gemini),
        case(Gemini, Opencode),
        case(Opencode, Copilot),
        case(Copilot, Qwen),
        case(Qwen, Opencode2),
        case(Opencode2, Claude),
    ],
)
def test_the_next_agent_has_the_task_of_one_that_was_killed(project, first, second):
    worker, heir = connected(project, first), connected(project, second)
    work = [
        worker.write(project.root / "parser.py", "pass"),
        worker.remember("/memories/parser.md", "It is written by hand"),
        worker.shell(COMMAND),
    ]
    worker.talk(*work, model.KILL, prompt=TASK, flags=worker.may_work)
    [trail] = trails(project)
    assert (trail["agent"], trail["first_prompt"].strip('"')) == (worker.name, TASK)
    assert (trail["files"], trail["commands"]) == (["parser.py"], [COMMAND])
    assert trail["memories"] == ["/memories/parser.md"]

    start, after_call = heir.talk(heir.ask_for_handoff(), prompt="Carry on").requests[-2:]
    assert start.count("worked here a moment ago") == 1
    assert TASK not in start
    assert all(it in after_call for it in [TASK, "| parser.py", COMMAND])
    tells_answer = second not in (Copilot, Opencode2)
    assert trails(project)[0]["answer"] == (model.LAST_WORD if tells_answer else None)


@pytest.mark.parametrize("kind", [case(Claude), case(Codex)])
def test_conversations_in_two_worktrees_keep_apart(project, kind):
    agent, main, other = connected(project, kind), project.root, project.root / "other"
    project.run("git", "add", "-A")
    project.run("git", "-c", "user.name=me", "-c", "user.email=me", "commit", "-qm", "first")
    project.run("git", "worktree", "add", "-q", str(other))
    tasks = {main: "The task in the main one", other: "The task in the other one"}
    for folder, task in tasks.items():
        agent.folder = folder
        assert "worked here" not in agent.talk(prompt=task).requests[0]
    for folder, task in tasks.items():
        agent.folder = folder
        last = agent.talk(agent.ask_for_handoff(), prompt="Carry on").requests[-1]
        assert [it for it in tasks.values() if it in last] == [task]


def test_claude_has_its_own_trail_back_after_a_compaction(project):
    claude = connected(project, Claude)
    claude.talk(claude.shell(COMMAND), prompt=TASK, flags=claude.may_work)
    claude.talk(prompt="/compact", flags=["--continue"])
    after = claude.talk(prompt="Go on", flags=["--continue"]).requests[-1]
    assert f"| {TASK}" in after
    assert f"| {COMMAND}" in after


@pytest.mark.other_agents
def test_gemini_has_its_own_trail_back_after_it_has_compacted_by_itself(project):
    (project.root / "main.rs").write_text("// a long line of many words\n" * 1500)
    gemini = connected(project, Gemini)
    read = gemini.read(project.root / "main.rs")
    gemini.talk(read, read, prompt=TASK)
    settings = project.root / ".gemini/settings.json"
    eager = json.loads(settings.read_text()) | {"model": {"compressionThreshold": 0.001}}
    settings.write_text(json.dumps(eager))
    assert f"| {TASK}" in gemini.talk(read, flags=["--resume", "latest"]).requests[-1]
