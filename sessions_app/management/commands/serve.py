import socket
from argparse import ArgumentParser
from contextlib import suppress
from threading import Thread
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.db import connection
from django.urls import get_resolver

from rollover_site import footprint
from sessions_app.agent import halting, routing, runner
from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.llm import client
from sessions_app.management.base import AppCommand
from sessions_app.store.threads import spawn
from sessions_app.transfer.writing import remove_leftovers


class Command(AppCommand):
    help = "Start the app, and print its sign-in link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        footprint.block_unused()
        # Importing daphne installs Twisted's reactor, which no other command should do.
        from daphne.endpoints import build_endpoint_description_strings

        from rollover_site.asgi import application
        from rollover_site.server import Server

        footprint.drop_lazy_modules()
        port = _claim_port(host, port)
        if settings.REDIS_URL:
            from sessions_app.store import relay

            relay.start()
        halting.recover_all()
        remove_leftovers()
        connection.close()
        get_resolver().url_patterns  # noqa: B018
        spawn(runner.sweep())
        address = _address(host, port)

        def ready() -> None:
            self.stdout.write("Rollover is running. Sign in at:")
            self.stdout.write(f"\n    {address}/?{urlencode({'token': settings.OWNER_TOKEN})}\n\n")
            self.stdout.write(f"Data is kept in {settings.DATA_DIR}. Press Ctrl-C to stop.")
            self.stdout.flush()
            Thread(target=_warm_up, daemon=True).start()

        endpoints = build_endpoint_description_strings(host=host, port=port)
        try:
            Server(application, endpoints, ready_callable=ready, verbosity=0).run()
        finally:
            runner.shut_down()


def _claim_port(host: str, port: int) -> int:
    """Tried here first, because daphne would only log a failure."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise Refused(
            f"Cannot listen on {host}:{port}: {cause}. Choose another with --port or --host."
        ) from None


def _address(host: str, port: int) -> str:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return str(settings.PUBLIC_URL) or f"http://{f'[{name}]' if ':' in name else name}:{port}"


def _warm_up() -> None:
    """Load what the first message needs while the user is still typing it."""
    tokens.encoding()
    with suppress(Refused):
        client.warm_up(routing.endpoint_of(routing.default_model()).kind)
    connection.close()
    footprint.settle()
