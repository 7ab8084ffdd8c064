import os
import subprocess
import sys

import psutil
import pytest

from sessions_app.llm.local import server
from sessions_app.llm.local.convert import convert

from . import tiny_model
from .mock_hub import MockHub


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    return settings.DATA_DIR


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = MockHub()
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    yield hub
    hub.close()


@pytest.fixture
def make_gguf(tmp_path):
    """Convert the tiny model, and give the name to serve it by."""
    target = tmp_path / "tiny.gguf"

    def make(**options):
        folder = tiny_model.save(tmp_path / "tiny", tiny_model.files(**options))
        convert(folder, target, lambda progress: None)
        return str(target)

    yield make
    server.stop(str(target))


@pytest.fixture
def other_app(data_dir):
    """Run code in a second process that shares the data folder."""
    started = []

    def run(code):
        imports = "import sys; from sessions_app.llm.local import install, server"
        env = {
            "DJANGO_SETTINGS_MODULE": "rollover_site.settings",
            "ROLLOVER_DATA_DIR": str(data_dir),
        }
        app = psutil.Popen(
            [sys.executable, "-uc", f"{imports}; {code}; sys.stdin.read()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | env,
        )
        started.append(app)
        return app

    yield run
    for app in started:
        app.communicate()
