"""Refuse work that the disk cannot hold, before it starts."""

import shutil
from collections import Counter
from pathlib import Path

from sessions_app.context.errors import Refused


def require_room(*needs: tuple[Path, int]) -> None:
    """Each need is a folder and its bytes. Folders on one disk share its room."""
    by_disk: Counter[int] = Counter()
    for folder, size in needs:
        by_disk[folder.stat().st_dev] += size
    for folder, _ in needs:
        needed, free = by_disk[folder.stat().st_dev], shutil.disk_usage(folder).free
        if needed > free:
            raise Refused(
                f"The model needs {needed / 1e9:,.1f} GB, and the disk that holds {folder} has "
                f"{free / 1e9:,.1f} GB free. Make room, then try again."
            )
