"""The data folder, and the secrets kept in it."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

DATABASE_FILE = "rollover.sqlite3"


def prepare() -> Path:
    folder = Path(os.environ.get("ROLLOVER_DATA_DIR") or user_data_path("rollover"))
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A folder that was already in use for other things keeps its mode; our files are private.
        if not any(folder.iterdir()):
            folder.chmod(0o700)
        os.close(os.open(folder / DATABASE_FILE, os.O_CREAT | os.O_WRONLY, 0o600))
        secret(folder, "secret-key")
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot write to the data folder {folder}: {error.strerror}. "
            "Set ROLLOVER_DATA_DIR to a folder that you can write to."
        ) from None
    return folder


def secret(folder: Path, name: str) -> str:
    """Read a secret, making it on first use. Processes that start together get the same one."""
    path = folder / name
    if not path.exists():
        with NamedTemporaryFile("w", dir=folder) as new, suppress(FileExistsError):
            new.write(secrets.token_urlsafe(48))
            new.flush()
            os.fsync(new.fileno())
            os.link(new.name, path)
    return path.read_text().strip()
