"""How far an installation has come."""

from collections.abc import Callable
from typing import Literal

import msgspec


class Progress(msgspec.Struct, frozen=True):
    stage: Literal["absent", "downloading", "converting", "ready", "failed"]
    done_bytes: int = 0  # of this stage
    total_bytes: int = 0  # 0 until it is known
    error: str = ""

    @property
    def running(self) -> bool:
        return self.stage in ("downloading", "converting")


Report = Callable[[Progress], None]
