"""The `rollover` command: Django's management commands, with a help page of its own."""

import os
import sys

HELP = """\
usage: rollover COMMAND [options]

Chat sessions that outlive the model's context window.

commands:
  serve    Start the app, and print its sign-in link
  run      Run one turn with no browser
  import   Bring in sessions from a file
  export   Write a session to standard output
  verify   Check that the logs still give every request as it was sent

`rollover COMMAND --help` gives a command's options. Django's own commands work too, and
`copy_from_sqlite` moves your data to PostgreSQL.\
"""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(HELP)
    elif sys.argv[1:] == ["--version"]:
        from importlib.metadata import version

        print(version("context-rollover"))
    else:
        manage()


def manage() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rollover_site.settings")
    # Imported late, so that the help page does not wait for Django.
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        settings.INSTALLED_APPS  # noqa: B018
    except ImproperlyConfigured as error:
        sys.exit(f"error: {error}")
    execute_from_command_line(sys.argv)
