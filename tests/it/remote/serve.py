"""Serves the repositories in a folder on loopback, prints the port, and ends with its stdin."""

import base64
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGINS = [["Basic " + base64.b64encode(it).decode()] for it in (b"me:open sesame", b"sesame:")]


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get_all("Authorization") not in LOGINS:
            self.wfile.write(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": os.path.abspath(sys.argv[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        reply = subprocess.check_output(
            ["git", "http-backend"], input=body, env=os.environ | request
        )
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_GET = do_POST = answer


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
