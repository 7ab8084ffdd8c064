import pytest

from sessions_app.context import codec
from sessions_app.llm import client
from sessions_app.llm.endpoint import Endpoint
from tests.provider import Provider

from .building import MODELS, request


@pytest.fixture
def server():
    with Provider() as provider:
        yield provider
        assert not provider.violations


class Caller:
    """Calls one model at the scripted provider, and keeps what was streamed."""

    def __init__(self, server, model):
        kind, name = model.split(":", 1)
        self.endpoint = Endpoint(kind, kind, name, server.url, server.key)
        self.deltas = []

    async def __call__(self, *messages, images=None, **settings):
        sent = request(*messages, **settings)
        reply = await client.complete(self.endpoint, sent, self._keep, images or {})
        return codec.decode(codec.encode(reply))  # as the log would give it back

    def _keep(self, kind, text):
        self.deltas.append((kind, text))

    def streamed(self, wanted="text"):
        return "".join(text for kind, text in self.deltas if kind == wanted)


@pytest.fixture
async def caller(server):
    yield lambda model: Caller(server, model)
    await client.close()


@pytest.fixture(params=MODELS)
def ask(request, caller):
    """A model on each of the four protocols."""
    return caller(MODELS[request.param])


@pytest.fixture
def chat(caller):
    return caller(MODELS["chat"])
