"""Throwaway PostgreSQL and Redis servers, on free loopback ports.

`python -m tests.services -- COMMAND` runs a command with DATABASE_URL and REDIS_URL set to them.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
import redis

from tests.server import free_port

# Debian keeps PostgreSQL's server programs off the path.
_PATH = os.pathsep.join(
    [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
)
INITDB = shutil.which("initdb", path=_PATH)
REDIS_SERVER = shutil.which("redis-server")


class Service:
    """A server process in a folder of its own. After `stop`, `start` brings it back as it was."""

    account = {}
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="rollover-service-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=output, stderr=output, **self.account
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.ping()
            except (psycopg.OperationalError, redis.ConnectionError, httpx.TransportError):
                time.sleep(0.02)
        self.stop()
        raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()}")

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(30)


class PostgreSQL(Service):
    stop_signal = signal.SIGQUIT  # No clean shutdown: the next start recovers as from a crash.

    def __init__(self):
        super().__init__()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:  # It refuses to run as root.
            self.account = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [INITDB, "--no-sync", *options, "data"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **self.account,
        )
        self.command = [
            Path(INITDB).with_name("postgres"),
            *("-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""),
            *("-c", "fsync=off", "-c", "max_connections=300"),
        ]

    def ping(self):
        self.execute("SELECT 1")

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        """The address of an empty database, owned by a role with no special rights."""
        name = f"rollover_{uuid4().hex[:8]}"
        self.execute(f"CREATE ROLE {name} LOGIN")
        self.execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgres://{name}@127.0.0.1:{self.port}/{name}"


class Redis(Service):
    stop_signal = signal.SIGKILL

    def __init__(self):
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = [REDIS_SERVER, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def ping(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()

    def subscribers(self):
        """How many servers listen on each group's channel."""
        with redis.Redis.from_url(self.url) as client:
            groups = client.pubsub_channels("*__group__*")
            return sorted(count for _, count in client.pubsub_numsub(*groups))


def main(arguments):
    command = arguments[1:] if arguments[:1] == ["--"] else arguments
    if not command:
        return __doc__
    if not (INITDB and REDIS_SERVER):
        return "PostgreSQL or Redis is missing. On Debian: apt-get install postgresql redis-server"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with PostgreSQL() as database, Redis() as relay:
        addresses = {"DATABASE_URL": database.url, "REDIS_URL": relay.url}
        return subprocess.call(command, env=os.environ | addresses)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
