"""The app's settings, cut off from the developer's own data, keys and model."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith("ROLLOVER_") or name.endswith(("_API_KEY", "_BASE_URL")):
        del os.environ[name]
os.environ["ROLLOVER_DATA_DIR"] = tempfile.mkdtemp(prefix="rollover-tests-")
atexit.register(shutil.rmtree, os.environ["ROLLOVER_DATA_DIR"], ignore_errors=True)

from rollover_site.settings import *  # noqa: E402, F403
from rollover_site.settings import DATA_DIR, DATABASES  # noqa: E402

# A real file, since turns run on other threads; a name per run, so that runs can overlap.
_sqlite = "sqlite" in DATABASES["default"]["ENGINE"]
DATABASES["default"]["TEST"] = {
    "NAME": str(DATA_DIR / "test.sqlite3") if _sqlite else f"test_rollover_{os.getpid()}"
}
