import socket

import pytest

from tests.server import Server


@pytest.fixture
def closed_port():
    """Ours, so that nothing else can be listening on it."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.mark.parametrize(
    ("variable", "address", "cause"),
    [
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1:{}/chat", "refused"),
        ("DATABASE_URL", "postgres://me:hunter2/x@127.0.0.1:{}/chat", "percent-encode"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1:{}/chat", "postgres://"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:{}", "refused"),
        ("REDIS_URL", "redis://:hunter2#x@127.0.0.1:{}", "percent-encode"),
        ("ROLLOVER_URL", "https://127.0.0.1:{}/chat", "no path"),
    ],
)
def test_a_bad_address_stops_the_start_with_one_line(
    tmp_path, closed_port, variable, address, cause
):
    environment = {"DATABASE_URL": None, "REDIS_URL": None, variable: address.format(closed_port)}
    server = Server(tmp_path, **environment)
    result = server.command("serve", "--port", server.port)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert variable in line
    assert cause in line
    assert "hunter2" not in line
