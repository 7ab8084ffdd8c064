"""How far a provider's usage reports can be believed, and what they teach."""

from .events import Assistant
from .parts import Value

MIN_SCALE, MAX_SCALE = 0.5, 3.0
# A tiny request is mostly the provider's own wrapping, so its ratio counts for less.
FULL_WEIGHT_TOKENS = 500
# No server truncates to less than this, so a smaller report is never a sign of it.
SMALLEST_TRUNCATION = 1500


class Reading(Value, frozen=True):
    """A provider's count, beside our estimate of the same text."""

    reported: int
    estimated: int

    @property
    def credible(self) -> bool:
        return self.reported * 4 >= self.estimated

    @property
    def scale(self) -> float | None:
        """None where no tokeniser explains the ratio, as when a proxy adds a prompt of its own."""
        if self.reported > self.estimated * 4:
            return None
        ratio = min(max(self.reported / self.estimated, MIN_SCALE), MAX_SCALE)
        return 1 + (ratio - 1) * min(self.estimated / FULL_WEIGHT_TOKENS, 1)


def resent_output(reply: Assistant) -> int | None:
    """What the reply adds to the next request, if its report tells us."""
    if not reply.usage or not reply.usage.output or reply.finish != "done":
        return None
    return max(reply.usage.output - (0 if reply.reasoned else reply.usage.reasoning), 0)


def looks_truncated(now: Reading, peak: Reading | None, scale: float, uncertain: int) -> bool:
    """Whether the server dropped part of the request without saying so.

    `peak` is the window's largest report so far, and `uncertain` the tokens (reasoning, images)
    that an honest server may count very differently.
    """
    if now.reported < SMALLEST_TRUNCATION:
        return False
    if now.reported < 0.5 * min(scale, 1) * (now.estimated - uncertain):
        return True
    if peak is None:
        return False
    growth = now.estimated - peak.estimated - uncertain
    return growth >= max(200, peak.reported // 20) and now.reported - peak.reported < growth / 4
