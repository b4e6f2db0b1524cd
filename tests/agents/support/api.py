"""A scripted stand-in for the Messages API, on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from .commands import Command

ANSWER = "Noted."


@dataclass
class Api:
    """Asks for one turn's tool calls per request, and then answers."""

    turns: list[list[Command]]
    requests: list[dict[str, Any]] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)

    def results(self) -> list[tuple[str, bool]]:
        """The tool results that the model was sent. A request may or may not repeat the past."""
        contents = [it["content"] for request in self.requests for it in request["messages"]]
        blocks = [block for it in contents if isinstance(it, list) for block in it]
        results = {it["tool_use_id"]: it for it in blocks if it["type"] == "tool_result"}
        return [(it["content"], it.get("is_error", False)) for it in results.values()]

    def respond(self, request: dict[str, Any]) -> dict[str, Any]:
        turn = len(self.requests)
        self.requests.append(request)
        inputs = self.turns[turn] if turn < len(self.turns) else []
        uses = [
            {"type": "tool_use", "id": f"toolu_{turn}_{n}", "name": "memory", "input": it}
            for n, it in enumerate(inputs)
        ]
        return {
            "id": f"msg_{turn}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": uses or [{"type": "text", "text": ANSWER}],
            "stop_reason": "tool_use" if uses else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }


@contextmanager
def scripted_api(*turns: list[Command]) -> Iterator[Api]:
    api = Api(list(turns))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(api.respond(request)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        api.env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
        api.env["ANTHROPIC_API_KEY"] = "dummy"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            server.shutdown()
