"""`rollover serve` as a real process, with its own data and a client for its API."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import httpx

MODEL = "openai-chat:scripted"
TOKEN = "the-owner-token"
ROLLOVER = str(Path(sys.executable).with_name("rollover"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """Keyword arguments set variables, and None unsets one. `api` is signed in as the owner.

    If the tests run on PostgreSQL, so does the server, in a database of its own.
    """

    def __init__(self, folder, provider=None, program=ROLLOVER, **environment):
        self.folder, self.program = Path(folder), program
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.sign_in_url = f"{self.url}/?token={TOKEN}"
        self.log = self.folder.parent / f"server-{uuid4().hex[:8]}.log"
        self.process = None
        self._read = 0
        self._database = None
        variables = {
            **os.environ,
            **(provider.env if provider else {}),
            "DJANGO_SETTINGS_MODULE": None,
            "ROLLOVER_DATA_DIR": folder,
            "ROLLOVER_TOKEN": TOKEN,
            "ROLLOVER_MODEL": MODEL,
            "ROLLOVER_CONTEXT_WINDOW": 8192,
            **environment,
        }
        self.env = {name: str(value) for name, value in variables.items() if value is not None}
        if "DATABASE_URL" in self.env and "DATABASE_URL" not in environment:
            self._database = f"test_server_{uuid4().hex}"
            _administer(f"CREATE DATABASE {self._database}")
            shared = urlsplit(self.env["DATABASE_URL"])
            self.env["DATABASE_URL"] = shared._replace(path=f"/{self._database}").geturl()
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.api = httpx.Client(base_url=f"{self.url}/api", headers=headers, timeout=60)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        self.api.close()
        if self._database:
            _administer(f"DROP DATABASE {self._database} WITH (FORCE)")

    def start(self):
        with self.log.open("ab") as log:
            command = [self.program, "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.api.get(f"{self.url}/healthz").raise_for_status()
                return
            except httpx.TransportError:
                time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.take_output()}")

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def take_output(self):
        """What the server has printed since this was last called."""
        output = self.log.read_text(errors="replace")
        new, self._read = output[self._read :], len(output)
        return new

    def command(self, *arguments, **options):
        """Run `rollover ...` on the same data."""
        options = {"env": self.env, "capture_output": True, "text": True, "timeout": 90} | options
        return subprocess.run([self.program, *map(str, arguments)], **options)

    def new_session(self, **fields):
        return self.api.post("/sessions", json=fields).raise_for_status().json()["id"]

    def session(self, session_id):
        return self.api.get(f"/sessions/{session_id}").raise_for_status().json()

    def send(self, session_id, text, wait=True, **fields):
        path, body = f"/sessions/{session_id}/messages", {"text": text, **fields}
        return self.api.post(path, json=body, params={"wait": wait}).raise_for_status().json()

    def events(self, session_id, *kinds):
        found, path = [], f"/sessions/{session_id}/events"
        while page := self.api.get(path, params={"after": len(found)}).raise_for_status().json():
            found += page
        return [event for event in found if not kinds or event["kind"] in kinds]

    def stop_turns(self):
        for session in self.api.get("/sessions", params={"limit": 5}).json():
            if session["status"] != "idle":
                self.api.post(f"/sessions/{session['id']}/stop")


def _administer(statement):
    import psycopg

    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(statement)
