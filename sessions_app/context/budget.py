"""A window's limits, in the model's own tokens."""

from fractions import Fraction
from functools import lru_cache

from .events import Setup
from .parts import Value

# Sizes pastes and tails while the real window is unknown. The meter does not show it.
ASSUMED_WINDOW = 128_000
DEFAULT_RESERVE = 1024
MAX_STEP_TOKENS = 25_000


@lru_cache(maxsize=256)
def share(size: int, ratio: float) -> int:
    """floor(size × ratio), free of binary rounding."""
    return int(size * Fraction(str(ratio)))


class Budget(Value, frozen=True, kw_only=True):
    size: int
    usable: int
    limit: int
    threshold: int
    ceiling: int
    tail_tokens: int
    step_tokens: int  # for one step's tool results together
    recall_tokens: int
    pin_tokens: int

    def rollover_point(self, uncharged: int = 0) -> int:
        """The size of request at which a checkpoint is due."""
        return min(uncharged + self.threshold, self.ceiling)


def budget_for(setup: Setup) -> Budget:
    options = setup.options
    size = setup.context_window or ASSUMED_WINDOW
    usable = share(size, options.usable_ratio)
    limit = min(options.token_limit or size, share(size, options.threshold_ratio))
    threshold = min(limit + options.fallback_buffer, usable)
    reserve = min(setup.output_limit or DEFAULT_RESERVE, size // 4)
    retained = options.retain_tokens
    return Budget(
        size=size,
        usable=usable,
        limit=limit,
        threshold=threshold,
        ceiling=min(usable, size - reserve),
        tail_tokens=share(size, options.retain_ratio) if retained is None else retained,
        step_tokens=min(size // 5, threshold // 3, MAX_STEP_TOKENS),
        recall_tokens=min(options.auto_recall_tokens, share(size, 0.08), threshold // 8),
        pin_tokens=min(size, threshold) // 10,
    )
