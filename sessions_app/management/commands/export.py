from argparse import ArgumentParser
from typing import Any

from sessions_app.management.base import AppCommand, find_session
from sessions_app.transfer.exporting import FORMATS


class Command(AppCommand):
    help = "Write a session to standard output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", help="the session's id")
        parser.add_argument(
            "--format",
            choices=FORMATS,
            default="jsonl",
            help="jsonl (the default) imports back whole; markdown is for reading",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        for piece in FORMATS[options["format"]].write(find_session(options["id"])):
            self.stdout.write(piece, ending="")
