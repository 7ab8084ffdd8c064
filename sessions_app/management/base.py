"""What the app's commands share: a database that is ready, and one-line errors."""

import io
import os
import sys
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from sessions_app.context.errors import Refused
from sessions_app.models import Session
from sessions_app.store import schema


class AppCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows has a narrow code page
        try:
            schema.prepare()
            super().execute(*args, **options)
            self.stdout.flush()
        except BrokenPipeError:  # as in `rollover export ID | head`
            # Python flushes again at exit, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except Refused as refusal:
            raise CommandError(refusal) from refusal
        except DatabaseError as fault:
            raise CommandError(schema.describe_fault(fault)) from fault


def find_session(session_id: str) -> Session:
    """Whoever can run a command can read the data folder, so any session is theirs to name."""
    try:
        return Session.objects.get(pk=session_id, complete=True)
    except (Session.DoesNotExist, ValidationError):
        raise Refused(
            f"There is no session {session_id}. Its id is in its page's address."
        ) from None
