"""Child processes that end with the app, however the app ends.

The app holds the only writing end of the child's stdin, and the system closes it even after
`kill -9`. A child answers in lines on stdout, and its stderr goes to a log.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

CLEAN_UP_SECONDS = 2


def spawn(module: str, *arguments: object, log: Path, env: dict[str, str]) -> subprocess.Popen[str]:
    """Run a module of this package. `env` holds defaults, which the user's own variables beat."""
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as stderr:
        return subprocess.Popen(
            # -P, or a stray numpy.py in the working folder would be imported.
            [sys.executable, "-P", "-m", f"{__package__}.{module}", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            env=env | dict(os.environ),
            start_new_session=True,  # Ctrl-C is for the app
        )


def end_with_parent() -> None:
    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(CLEAN_UP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
