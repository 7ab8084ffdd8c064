"""Rollover and Open WebUI behind one interface, so that the same code times both."""

import os
import secrets
import subprocess
import time
from pathlib import Path
from uuid import uuid4

import httpx

from tests.provider.server import KEY
from tests.server import Server, free_port

from .workload import WINDOW, imported


class Rollover:
    name = "Rollover"
    composer = "[data-testid=composer]"
    messages = "[data-testid=message]"

    def __init__(self, folder, provider):
        self.server = Server(Path(folder, "rollover"), provider, ROLLOVER_CONTEXT_WINDOW=WINDOW)
        self.url, self.start, self.stop = self.server.url, self.server.start, self.server.stop

    @property
    def process(self):
        return self.server.process

    def sign_in(self, page):
        page.goto(self.server.sign_in_url)

    def store(self, messages):
        return f"/sessions/{imported(self.server, messages)}/"


class OpenWebUI:
    """Default settings on SQLite, with its calls to the outside and its extra model calls off."""

    name = "Open WebUI"
    composer = "#chat-input"
    messages = "[id^=message-]"
    EXTRAS = (
        "AUTOCOMPLETE_GENERATION COMMUNITY_SHARING FOLLOW_UP_GENERATION OLLAMA_API "
        "TAGS_GENERATION TITLE_GENERATION VERSION_UPDATE_CHECK"
    )

    def __init__(self, folder, provider, venv):
        self.folder, port = Path(folder, "peer"), free_port()
        self.folder.mkdir()
        self.url = f"http://127.0.0.1:{port}"
        self.command = [
            Path(venv, "bin/open-webui"),
            "serve",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]
        self.api = httpx.Client(base_url=f"{self.url}/api", timeout=300)
        self.env = {f"ENABLE_{extra}": "false" for extra in self.EXTRAS.split()} | {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "DATA_DIR": str(self.folder),
            "WEBUI_SECRET_KEY": secrets.token_hex(),
            "DEFAULT_MODELS": "scripted",
            "OPENAI_API_KEY": KEY,
            "OPENAI_API_BASE_URL": f"{provider.url}/v1",
            "RAG_OPENAI_API_BASE_URL": f"{provider.url}/v1",
            "RAG_EMBEDDING_ENGINE": "openai",
            "ANONYMIZED_TELEMETRY": "false",
            "OFFLINE_MODE": "true",
            "HF_HUB_OFFLINE": "1",
            "DO_NOT_TRACK": "true",
            "SCARF_NO_ANALYTICS": "true",
        }

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        while self.process.poll() is None:
            try:
                if self.api.get(f"{self.url}/ready").is_success:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.02)
        raise RuntimeError((self.folder / "log").read_text()[-2000:])

    def stop(self):
        self.process.kill()
        self.process.wait()

    def sign_in(self, page):
        account = {"name": "Owner", "email": "owner@example.com", "password": secrets.token_hex(12)}
        token = self.api.post("/v1/auths/signup", json=account).json()["token"]
        self.api.headers["Authorization"] = f"Bearer {token}"
        version = self.api.get("/version").json()["version"]
        self.name = f"Open WebUI {version}"
        seen = {"ui": {"version": version, "showChangelog": False}}
        self.api.post("/v1/users/user/settings/update", json=seen)
        page.add_init_script(f"Object.assign(localStorage, {{token: '{token}', sidebar: 'true'}})")

    def store(self, messages):
        ids = [None, *(str(uuid4()) for _ in messages), None]
        tree = {}
        for parent, own, child, message in zip(ids, ids[1:], ids[2:], messages, strict=False):
            node = message | {
                "id": own,
                "parentId": parent,
                "childrenIds": [child] if child else [],
            }
            node["timestamp"] = int(time.time())
            if message["role"] == "user":
                node["models"] = ["scripted"]
            else:
                content = [{"type": "output_text", "text": message["content"]}]
                output = {"type": "message", "id": own, "role": "assistant", "status": "completed"}
                node |= {"model": "scripted", "modelIdx": 0, "done": True}
                node["output"] = [output | {"content": content}]
            tree[own] = node
        history = {"currentId": ids[-2], "messages": tree}
        chat = {"title": str(len(messages)), "models": ["scripted"], "history": history}
        return f"/c/{self.api.post('/v1/chats/new', json={'chat': chat}).json()['id']}"
