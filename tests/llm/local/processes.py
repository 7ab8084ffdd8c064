import time
from contextlib import suppress

import psutil


def ends(process):
    """Whether the process ends soon. In a container, nobody may reap an orphan."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(500):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.02)
        return False
    return True
