import os
from pathlib import Path

import dj_database_url
from platformdirs import user_data_path

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel holds templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(os.environ.get("ROLLOVER_DATA_DIR") or user_data_path("rollover")).expanduser()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = os.urandom(32).hex()
DEFAULT_MODEL = os.environ.get("ROLLOVER_MODEL", "")
DEFAULT_MODEL_WINDOW = int(os.environ.get("ROLLOVER_CONTEXT_WINDOW") or 0) or None
REDIS_URL = os.environ.get("REDIS_URL", "")
MAX_RUNNING_TURNS = 100

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "sessions_app",
]
DATABASES = {
    "default": dj_database_url.config()
    or {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "rollover.sqlite3",
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"
