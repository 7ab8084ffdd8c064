from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from sessions_app.agent import replay
from sessions_app.management.base import AppCommand, find_session
from sessions_app.models import Session


class Command(AppCommand):
    help = "Replay logs, and check that each request comes out as it was sent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", nargs="?", help="one session; default: all")

    def handle(self, *args: Any, **options: Any) -> None:
        chosen = options["id"]
        sessions = [find_session(chosen)] if chosen else Session.objects.filter(complete=True)
        checked = differing = 0
        for session in sessions:
            for seq, matches in replay.verify(session):
                checked += 1
                if not matches:
                    differing += 1
                    self.stderr.write(f"Session {session.pk}: the request for event {seq} differs.")
        self.stdout.write(f"{checked} requests checked")
        if differing:
            raise CommandError(f"{differing} of them differ from what was sent.")
