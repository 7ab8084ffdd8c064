"""Keep one llama.cpp child running for each local model in use."""

import subprocess
import threading
from dataclasses import dataclass, field

from sessions_app.context.errors import Refused

from . import catalogue, child, install, paths

# By default an idle thread spins, on a core that the thread it waits for may need.
ENVIRONMENT = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}


@dataclass
class _Server:
    lock: threading.Lock = field(default_factory=threading.Lock)
    process: subprocess.Popen[str] | None = None
    url: str = ""

    def stop(self) -> None:
        if self.process:
            with self.process:
                self.process.kill()
        self.process, self.url = None, ""


_servers: dict[str, _Server] = {}


def base_url(model: str) -> str:
    """The model's OpenAI-compatible address, once it answers. Its path is a secret."""
    server = _servers.setdefault(model, _Server())
    with server.lock:
        if not server.process or server.process.poll() is not None:
            server.stop()
            _start(server, model)
        return server.url


def stop(model: str) -> None:
    """End the model's child, and so free its memory. `base_url` starts another."""
    if server := _servers.get(model):
        with server.lock:
            server.stop()


def _start(server: _Server, model: str) -> None:
    weights, log = install.ensure(model), paths.kept(model, ".log")
    try:
        process = child.spawn("llama", weights, catalogue.window(model), log=log, env=ENVIRONMENT)
    except OSError as error:
        raise Refused(f"Cannot start {model}: {error}. Mend that, then try again.") from error
    assert process.stdout
    server.process, server.url = process, process.stdout.readline().strip()
    if not server.url:
        server.stop()
        raise Refused(
            f"llama.cpp could not load {weights}. Check that it is a whole GGUF model and that "
            f"it fits in memory. The details are in {log}."
        )
