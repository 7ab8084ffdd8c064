"""Things that a developer's machine may lack, but CI may not."""

import os

import pytest


def require(condition, reason):
    """Go on if `condition` holds. If not, skip the test, or fail it under CI."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
