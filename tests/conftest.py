"""Fixtures for every test.

provider   the scripted model server; a test fails if a request broke its protocol's rules
owner      the account that owns the app, on a real database
chat       a session in this process (see chat.py); new_chat(**fields) makes more
server     `rollover serve` as a process, shared by a worker's tests (see server.py)
new_server starts more, each with its own data
"""

from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from rollover_site.accounts import tokens
from sessions_app.agent import actions, calling
from sessions_app.models import Session
from tests.chat import Chat
from tests.provider import Provider
from tests.server import MODEL, Server

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--random-sessions", type=int, default=25, help="how many to play")


@pytest.fixture(scope="session")
def provider_server():
    with Provider() as running:
        yield running


@pytest.fixture
def provider(provider_server, monkeypatch):
    provider_server.reset()
    for name, value in provider_server.env.items():
        monkeypatch.setenv(name, value)
    yield provider_server
    assert not provider_server.violations


@pytest.fixture
def owner(transactional_db, settings, provider, monkeypatch):
    settings.DEFAULT_MODEL, settings.DEFAULT_MODEL_WINDOW = MODEL, 8192
    monkeypatch.setattr(calling, "BACK_OFF_SECONDS", (0.01,) * len(calling.BACK_OFF_SECONDS))
    yield tokens.owner()
    for session in Session.objects.filter(lease_until__isnull=False):
        actions.stop(session)


@pytest.fixture
def new_chat(owner):
    return lambda **fields: Chat(actions.create_session(owner, **fields))


@pytest.fixture
def chat(new_chat):
    return new_chat()


@pytest.fixture(scope="session")
def shared_server(provider_server, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), provider_server) as running:
        yield running


@pytest.fixture
def server(shared_server, provider):
    yield shared_server
    shared_server.stop_turns()
    assert "Traceback" not in shared_server.take_output()


@pytest.fixture
def new_server(provider, tmp_path_factory):
    with ExitStack() as servers:

        def start(**environment):
            folder = tmp_path_factory.mktemp("data")
            return servers.enter_context(Server(folder, provider, **environment))

        yield start
