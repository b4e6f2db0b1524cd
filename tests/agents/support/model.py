"""A scripted model for the Anthropic, OpenAI and Gemini APIs, and one program that talks to it.

This runs as a script in a new network namespace, so the model is all that the program can reach.
It reads {command, env, calls} on stdin, and prints {code, output, requests}. Each request that
offers tools is kept, and answered with the next of the calls, or else with a last word.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ADDRESS = ("127.0.0.1", 8080)
URL = "http://{}:{}".format(*ADDRESS)
LAST_WORD = "Finished."
SECONDS = 90
# In place of a call: the program is killed as it waits for the answer.
KILL = "kill"


def anthropic(call, serial):
    tokens = {"input_tokens": 1, "output_tokens": 1}
    if call:
        start = {"type": "tool_use", "id": f"toolu_{serial}", "name": call["name"], "input": {}}
        rest = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        start, rest = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORD}
    head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": "scripted"}
    yield "message_start", {"message": head | {"content": [], "usage": tokens}}
    yield "content_block_start", {"index": 0, "content_block": start}
    yield "content_block_delta", {"index": 0, "delta": rest}
    yield "content_block_stop", {"index": 0}
    reason = "tool_use" if call else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": tokens}
    yield "message_stop", {}


def openai(call, serial):
    if call:
        item = {"type": "custom_tool_call", "call_id": f"call_{serial}", **call}
    else:
        text = {"type": "output_text", "text": LAST_WORD}
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": [text]}
    response = {"id": f"resp_{serial}"}
    yield "response.created", {"response": response}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": response}


def gemini(call):
    part = {"text": LAST_WORD}
    if call:
        part = {"functionCall": {"name": call["name"], "args": call["input"]}}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


class Model(ThreadingHTTPServer):
    def __init__(self, calls):
        super().__init__(ADDRESS, Handler)
        self.calls, self.requests, self.lock = iter(calls), [], threading.Lock()

    def next_call(self, request):
        with self.lock:
            self.requests.append(request)
            return next(self.calls, None), len(self.requests)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path.lower():
            return self.reply("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
        # Codex lists its tools in the input. The others also ask, without tools, for titles.
        is_openai = "/responses" in self.path
        is_turn = is_openai or request.get("tools")
        call, serial = self.server.next_call(request) if is_turn else (None, 0)
        if call == KILL:
            return os.killpg(self.server.program.pid, signal.SIGKILL)
        if ":generateContent" in self.path:
            return self.reply("application/json", json.dumps(gemini(call)))
        if ":streamGenerateContent" in self.path:
            return self.reply("text/event-stream", f"data: {json.dumps(gemini(call))}\n\n")
        events = (openai if is_openai else anthropic)(call, serial)
        lines = [f"event: {it}\ndata: {json.dumps({'type': it} | data)}\n\n" for it, data in events]
        return self.reply("text/event-stream", "".join(lines))

    def reply(self, kind, text):
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def raise_loopback():
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


def main():
    job = json.load(sys.stdin)
    raise_loopback()
    model = Model(job["calls"])
    threading.Thread(target=model.serve_forever, daemon=True).start()
    # A file, since a pipe stays open for as long as anything that the program started.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        command = ["timeout", "--kill-after=5", str(SECONDS), *job["command"]]
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        model.program = subprocess.Popen(command, env=job["env"], **streams)
        code = model.program.wait()
        output.seek(0)
        json.dump({"code": code, "output": output.read(), "requests": model.requests}, sys.stdout)


if __name__ == "__main__":
    main()
