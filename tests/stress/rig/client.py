"""A connection to one of the daemon's sockets."""

import hashlib
import json
import socket

from .run import HANG, expect


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.replies = self.socket.makefile("rb")
        try:
            self.socket.connect(str(path))
        except OSError:
            self.close()
            raise
        self.socket.settimeout(HANG)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.replies.close()
        self.socket.close()

    def send(self, request):
        self.socket.sendall(json.dumps(request).encode() + b"\n")

    def receive(self):
        line = self.replies.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the daemon hung up")
        return json.loads(line)

    def ask(self, request):
        self.send(request)
        return self.receive()

    def attempt(self, command, name, **fields):
        return self.ask({"command": command, "path": f"/memories/{name}", **fields})

    def do(self, command, name, **fields):
        reply = self.attempt(command, name, **fields)
        expect(not reply["is_error"], f"{command} {name}: {reply['content']}")
        return reply

    def create(self, name, text):
        self.do("create", name, file_text=text)

    def read(self, name):
        """The file's text, or None if there is no such file."""
        reply = self.attempt("view", name, view_range=[1, -1])
        if reply["is_error"]:
            expect("does not exist" in reply["content"], f"view {name}: {reply['content']}")
            return None
        text = "\n".join(line.split("\t", 1)[1] for line in reply["content"].split("\n")[1:])
        digest = hashlib.sha256(text.encode()).hexdigest()
        expect(digest == reply["sha256"], f"the view of {name} does not match its hash")
        return text
