"""Oversized input is refused, and stalled clients are borne, while another client is served."""

import errno
import json
import os
import resource
import select
import time
from contextlib import ExitStack
from itertools import count

from .rig.process import Worker, shared_numbers, status
from .rig.run import MIB, expect, say, wait_until
from .rig.texts import text
from .rig.workspace import workspace

MEMORY_CAP = 512 * MIB
CONNECTIONS = 1000
# The kernel counts a thread's whole stack against the cap, though little of it is ever used.
STACK = 2 * MIB
MAX_FILE, MAX_TOOL_FILE = 64 * MIB, 16 * MIB

# Each case yields once, while its load is on.


def long_line(ws):
    with ws.client() as client:
        client.socket.sendall(b'{"command":"create","path":"/memories/a.md","file_text":"')
        piece = b"x" * MIB
        for _ in range(1024):
            client.socket.sendall(piece)
        # The line has not ended, so the refusal did not wait for that.
        expect_refusal(client.receive(), "at most 64 MiB")
        yield
        client.socket.sendall(b'"}\n')
        expect(client.read("a.md") is None, "a part of the line was stored")


def deep_json(ws):
    with ws.client() as client:
        for opener, closer in (b"[", b"]"), (b'{"a":', b"}"):
            nest = opener * 1_000_000 + b"0" + closer * 1_000_000
            for line in nest, opener * 1_000_000, b'{"command":"view","path":%b}' % nest:
                client.socket.sendall(line + b"\n")
                expect_refusal(client.receive(), "")
            # These may be served, since the value is only echoed or skipped.
            for field in b"id", b"unknown":
                client.socket.sendall(b'{"command":"pins","%b":%b}\n' % (field, nest))
                expect(client.replies.readline().endswith(b"}\n"), "no reply to a deep field")
        yield
        client.do("view", "")


def idle_connections(ws):
    with ExitStack() as stack:
        clients = [stack.enter_context(ws.client()) for _ in range(CONNECTIONS)]
        # Connections are accepted in order, so all are now held.
        clients[-1].do("view", "")
        yield
        clients[0].do("view", "")
    wait_until("their threads have ended", lambda: status(ws.daemon.pid, "Threads") < 100)


def never_reads(ws):
    with ws.client() as client:
        client.create("large.md", text("large", 16_000))
        view = {"command": "view", "path": "/memories/large.md", "view_range": [1, -1]}
        request = json.dumps(view).encode() + b"\n"
        # Replies for far more than the cap, unless the daemon stops reading first.
        for _ in range(10 * MEMORY_CAP // MIB):
            if not select.select([], [client.socket], [], 0.5)[1]:
                break
            client.socket.sendall(request)
        else:
            raise AssertionError("the daemon keeps taking requests whose replies nobody reads")
        yield


def large_file(ws):
    with ws.client() as client:
        reply = client.attempt("create", "tool.md", file_text="x" * (MAX_TOOL_FILE + 1))
        expect_refusal(reply, "16 MiB")
        expect(client.read("tool.md") is None, "a part of the file was stored")
    with open(ws.mount / "large", "wb", buffering=0) as file:
        expect_too_big(os.ftruncate, file.fileno(), 1 << 40)
        expect_too_big(os.pwrite, file.fileno(), b"x", 1 << 40)
        piece = b"x" * MIB
        expect_too_big(lambda: [file.write(piece) for _ in range(1024)])
        yield
    expect((ws.mount / "large").stat().st_size == MAX_FILE, "what fits was not kept")


def expect_refusal(reply, words):
    expect(reply["is_error"] and words in reply["content"], f"not refused: {reply}"[:300])


def expect_too_big(call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        expect(error.errno == errno.EFBIG, error)
    else:
        raise AssertionError("a file grew past the limit")


def bystander(ws, rounds, slowest, stop):
    for n in count():
        start, new = time.monotonic_ns(), text(f"bystander-{n}", 1)
        with ws.client() as client:
            client.create("bystander.md", new)
        expect((ws.mount / "bystander.md").read_text() == new, "the mount is behind")
        slowest[0] = max(slowest[0], time.monotonic_ns() - start)
        rounds[0] += 1
        if stop[0]:
            return
        time.sleep(0.01)


def endure(case):
    rounds, slowest, stop = (shared_numbers(1) for _ in range(3))
    with workspace("disk") as ws:
        ws.start()
        cap = MEMORY_CAP + (CONNECTIONS * STACK if case is idle_connections else 0)
        resource.prlimit(ws.daemon.pid, resource.RLIMIT_DATA, (cap, cap))
        with Worker("the other client", bystander, ws, rounds, slowest, stop) as other:
            start = time.monotonic()
            for _ in case(ws):
                seconds, goal = time.monotonic() - start, rounds[0] + 5
                wait_until("others are served", lambda goal=goal: rounds[0] >= goal)
            stop[0] = 1
            other.finish()
        peak = status(ws.daemon.pid, "VmHWM")
        expect(peak < MEMORY_CAP, f"the daemon held {peak // MIB} MiB")
        ws.stop()
    others = f"the other client's slowest round {slowest[0] / 1e6:.0f} ms"
    say(f"{case.__name__}: {seconds:.2f} s, peak {peak // MIB} MiB, {others}")


def main(run):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for case in long_line, deep_json, idle_connections, never_reads, large_file:
        endure(case)
