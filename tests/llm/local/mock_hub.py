"""As much of the Hugging Face hub as a download uses. It holds one repository, acme/tiny."""

import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import tiny_model

REPOSITORY = "acme/tiny"
COMMIT = "c0ffee00" * 5


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = tiny_model.files()
        self.listed_sizes = {}
        self.downloads = []
        self.flowing = threading.Event()  # while clear, the weights stall halfway
        self.flowing.set()
        self.stalled = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed in mid-download on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        name = path.removeprefix(f"/{REPOSITORY}/resolve/{COMMIT}/")
        if name in hub.files:
            self.send_file(name, hub.files[name])
        elif path.startswith(f"/api/models/{REPOSITORY}/tree/"):
            self.send_json([self.describe(*file) for file in hub.files.items()])
        elif path.startswith(f"/api/models/{REPOSITORY}"):
            self.send_json({"id": REPOSITORY, "sha": COMMIT})
        else:
            self.send_head(404, b"", {"X-Error-Code": "RepoNotFound"})

    do_HEAD = do_GET

    def describe(self, name, content):
        size = self.server.listed_sizes.get(name, len(content))
        return {"type": "file", "path": name, "size": size, "oid": sha1(content).hexdigest()}

    def send_file(self, name, content):
        self.send_head(200, content, {"ETag": sha1(content).hexdigest(), "X-Repo-Commit": COMMIT})
        if self.command == "HEAD":
            return
        self.server.downloads.append(name)
        self.wfile.write(content[:100])
        if name.endswith(".safetensors"):
            self.server.stalled.set()
            self.server.flowing.wait()
        self.wfile.write(content[100:])

    def send_json(self, value):
        body = json.dumps(value).encode()
        self.send_head(200, body, {})
        self.wfile.write(body)

    def send_head(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass
