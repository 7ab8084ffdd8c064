import os
import sys


def manage() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rollover_site.settings")
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)


main = manage
