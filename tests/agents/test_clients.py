"""The plain clients behave alike, so each test runs on both."""

import hashlib
import json
import os
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.commands import create, insert, view
from support.relay import RELAYS, Relay
from support.workspace import PATIENCE, Workspace, wait_until

NOTE = "/memories/a.md"
UNSHARE = shutil.which("unshare")

Connect = Callable[..., Relay]


@pytest.fixture(params=RELAYS)
def relay(request: pytest.FixtureRequest) -> list[str]:
    return RELAYS[request.param]


@pytest.fixture
def connect(relay: list[str], workspace: Workspace) -> Iterator[Connect]:
    with ExitStack() as stack:

        def start(cwd: Path | None = None, **options: object) -> Relay:
            client = Relay(relay, cwd, options)
            stack.callback(client.close)
            return client

        yield start


def test_the_first_call_mounts_and_nothing_before_it(workspace: Workspace, connect: Connect):
    client = connect(agent="scribe")
    client.send()
    assert client.receive() == []
    assert list(workspace.root.iterdir()) == []

    reply = client.call(create(NOTE, "hi\n") | {"agent": "somebody else"})
    assert reply["content"] == f"File created successfully at: {NOTE}"
    assert reply["sha256"] == hashlib.sha256(b"hi\n").hexdigest()
    assert workspace.status()["mountpoint"] == str(workspace.root / "memories")
    assert (workspace.root / "memories/a.md").read_text() == "hi\n"
    assert workspace.actors(NOTE) == ["scribe"]


def test_it_serves_where_fuse_is_missing(workspace: Workspace, relay: list[str]):
    # The pid namespace ends the daemon along with the script.
    private = [UNSHARE, "-Urmpf", "--mount-proc", "--kill-child"]
    script = 'mount --bind /dev/null /dev/fuse && "$@" && memmount status --json'
    requests = json.dumps([create(NOTE)]) + "\n"
    output = workspace.run(*private, "/bin/sh", "-c", script, "sh", *relay, "{}", stdin=requests)
    replies, status = output.split("\n", 1)
    assert json.loads(replies)[0].get("is_error") is False, replies
    assert json.loads(status)["mountpoint"] is None


def test_it_finds_the_workspace_above_without_the_binary(workspace: Workspace, connect: Connect):
    workspace.memmount("serve")
    workspace.uninstall()
    below = workspace.root / "src/deep"
    below.mkdir(parents=True)
    connect(cwd=below).ok(create(NOTE, "hi\n"))
    assert workspace.memmount("show", NOTE) == "hi\n"


def test_a_long_socket_path_works(workspace: Workspace, connect: Connect):
    # Too long in bytes, though not in characters.
    deep = workspace.root / ("é" * 40)
    deep.mkdir()
    connect(workspace=deep).ok(create(NOTE))
    workspace.uninstall()
    connect(workspace=deep).ok(view(NOTE))
    connect(socket=deep / ".memmount/tool.sock").ok(view(NOTE))


def test_it_resumes_the_saved_set_up(workspace: Workspace, connect: Connect):
    workspace.memmount("serve", "--socket", "elsewhere.sock")
    client = connect()
    client.ok(create(NOTE))
    workspace.memmount("stop")
    client.ok(view(NOTE))
    assert workspace.status()["mountpoint"] is None


def test_it_goes_on_after_a_crash(workspace: Workspace, connect: Connect):
    client = connect()
    client.ok(create(NOTE, "kept"))
    os.kill(workspace.status()["pid"], signal.SIGKILL)
    wait_until(lambda: not workspace.status()["running"])
    assert "kept" in client.ok(view(NOTE))


def test_a_given_socket_starts_nothing_and_reconnects(workspace: Workspace, connect: Connect):
    client = connect(socket="agent.sock")
    assert f"cannot connect to {workspace.root}/agent.sock" in client.call(view())["raised"]
    assert list(workspace.root.iterdir()) == []
    for _ in range(2):
        workspace.memmount("serve", "--socket", "agent.sock")
        client.ok(view())
        workspace.memmount("stop")


@pytest.mark.parametrize("answer", [b"", b'{"content":"File crea'])
def test_an_unanswered_write_is_not_sent_again(connect: Connect, answer: bytes):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("dying.sock")
        server.listen()
        server.settimeout(PATIENCE)
        client = connect(socket="dying.sock")
        client.send(insert(NOTE, "once"))
        with server.accept()[0] as connection, connection.makefile("rb") as lines:
            assert json.loads(lines.readline()) == insert(NOTE, "once")
            connection.sendall(answer)
        assert "view the file before you repeat a change" in client.receive()[0]["raised"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_calls_at_once_get_their_own_replies(workspace: Workspace, connect: Connect):
    clients = [connect() for _ in range(4)]
    paths = [[f"/memories/{c}-{n}.md" for n in range(25)] for c in range(4)]
    # No daemon runs yet, so they race to start it too.
    for client, own in zip(clients, paths, strict=True):
        client.send(*map(create, own))
    for client, own in zip(clients, paths, strict=True):
        replies = [it.get("content", it) for it in client.receive()]
        assert replies == [f"File created successfully at: {it}" for it in own]
    assert workspace.status()["files"] == 100


def test_any_text_comes_back_whole(connect: Connect):
    line = "a\u2028b\u2029c\x85d\re\x0c記憶😀" * 40_000
    client = connect()
    client.ok(create(NOTE, line))
    assert client.ok(view(NOTE) | {"view_range": [1, 1]}).endswith(f"     1\t{line}")


def test_a_refusal_is_a_reply(connect: Connect):
    client = connect()
    for request in (view("/etc"), {"command": "fly"}, {}, create(NOTE, "x" * (65 << 20))):
        assert client.call(request)["is_error"] is True
    client.ok(view())


def test_replies_carry_pins_and_hits(workspace: Workspace, connect: Connect):
    client = connect()
    client.ok(create(NOTE, "uses tabs\n"))
    workspace.memmount("pin", NOTE)
    assert client.call({"command": "pins"})["pins"] == [NOTE]
    [hit] = client.call({"command": "search", "query": "tab"})["hits"]
    assert hit.keys() == {"path", "line", "text", "score"}
    assert (hit["path"], hit["line"], hit["text"]) == (NOTE, 1, "uses tabs")


def test_errors_name_the_cause(workspace: Workspace, connect: Connect):
    assert "cannot enter" in connect(workspace="absent").call(view())["raised"]

    workspace.memmount("mount")
    workspace.memmount("unmount")
    os.mkfifo(workspace.root / "memories/pipe")
    raised = connect().call(view())["raised"]
    assert "cannot start memmount" in raised
    assert "pipe" in raised

    workspace.uninstall()
    assert "`memmount` is not on PATH" in connect().call(view())["raised"]


def test_it_adopts_no_folder_that_has_files(workspace: Workspace, connect: Connect):
    (workspace.root / "memories").mkdir()
    (workspace.root / "memories/app.py").write_text("code")
    client = connect()
    for _ in range(2):
        assert "has files already" in client.call(view())["raised"]
    assert not (workspace.root / ".memmount").exists()
    workspace.memmount("serve")
    assert "app.py" in client.ok(view())


def test_state_that_is_not_private_is_refused(workspace: Workspace, connect: Connect):
    workspace.memmount("serve")
    (workspace.root / ".memmount").chmod(0o755)
    assert "mode 700" in connect().call(view())["raised"]


def test_a_forked_python_client_gets_its_own_replies(workspace: Workspace):
    script = """if True:
        import os, memmount
        client = memmount.Client()
        client.call({"command": "pins"})
        child = os.fork()
        for number in range(300):
            path = f"/memories/{child}-{number}"
            assert path in client.call({"command": "view", "path": path}).content
        assert child == 0 or os.waitpid(child, 0)[1] == 0
    """
    workspace.run(sys.executable, "-c", script)


def test_the_brief_is_a_method(connect: Connect):
    client = connect()
    client.ok(create(NOTE, "# Deploys go through Argo\n"))
    whole, short = (client.call({"brief": arguments})["text"] for arguments in ([], [400]))
    assert whole.endswith(f"- {NOTE}: Deploys go through Argo\n")
    assert len(short) <= 400 < len(whole)
    assert "at least 400" in client.call({"brief": [1]})["raised"]


def test_a_worktrees_subfolder_uses_the_main_worktree(workspace: Workspace, connect: Connect):
    git, tree = ["git", "-c", "user.name=t", "-c", "user.email=t@t"], workspace.base / "tree"
    workspace.run(*git, "init", "-q")
    workspace.run(*git, "commit", "--allow-empty", "-m.")
    workspace.run(*git, "worktree", "add", "-q", tree)
    (tree / "sub").mkdir()
    connect(cwd=tree / "sub").ok(create(NOTE, "hi"))
    workspace.run(*git, "worktree", "remove", tree)
    assert (workspace.root / "memories/a.md").read_text() == "hi"
