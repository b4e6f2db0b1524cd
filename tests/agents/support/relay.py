"""A plain client in a process of its own, in either language."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .commands import Command
from .programs import PYTHON_CLIENT, TYPESCRIPT_CLIENT, command_for

RELAYS = {
    "python": command_for(PYTHON_CLIENT / "tests/relay.py"),
    "typescript": command_for(TYPESCRIPT_CLIENT / "tests/relay.mjs"),
}


class Relay:
    def __init__(self, command: list[str], cwd: Path | None, options: dict[str, object]) -> None:
        self._process = subprocess.Popen(
            [*command, json.dumps(options, default=str)],
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def send(self, *requests: Command) -> None:
        self._process.stdin.write(json.dumps(requests).encode() + b"\n")
        self._process.stdin.flush()

    def receive(self) -> list[dict[str, Any]]:
        return json.loads(self._process.stdout.readline())

    def call(self, request: Command) -> dict[str, Any]:
        self.send(request)
        return self.receive()[0]

    def ok(self, request: Command) -> str:
        reply = self.call(request)
        assert reply.get("is_error") is False, reply
        return reply["content"]

    def close(self) -> None:
        with self._process:
            self._process.kill()
