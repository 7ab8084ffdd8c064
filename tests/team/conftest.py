"""postgresql, redis   throwaway services, shared by this folder's tests
pair                two servers on one database, with only their secrets in common
"""

import pytest

from tests import services
from tests.requirements import require
from tests.server import Server


@pytest.fixture(scope="package")
def postgresql():
    require(services.INITDB, "PostgreSQL is not installed.")
    with services.PostgreSQL() as running:
        yield running


@pytest.fixture(scope="package")
def redis():
    require(services.REDIS_SERVER, "Redis is not installed.")
    with services.Redis() as running:
        yield running


@pytest.fixture(scope="package")
def shared_pair(postgresql, redis, provider_server, tmp_path_factory):
    shared = {
        "DATABASE_URL": postgresql.new_database(),
        "REDIS_URL": redis.url,
        "ROLLOVER_SECRET_KEY": "the same on both",
    }
    with (
        Server(tmp_path_factory.mktemp("first"), provider_server, **shared) as first,
        Server(tmp_path_factory.mktemp("second"), provider_server, **shared) as second,
    ):
        yield first, second


@pytest.fixture
def pair(shared_pair, provider):
    yield shared_pair
    for server in shared_pair:
        if server.process.poll() is not None:
            server.start()
    shared_pair[0].stop_turns()
    assert "Traceback" not in "".join(server.take_output() for server in shared_pair)
