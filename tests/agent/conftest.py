from uuid import uuid4

import pytest

from sessions_app.store import presets


@pytest.fixture
def custom_chat(owner, new_chat):
    """A session on a copy of a preset, with these options changed."""

    def make(copy_of="standard-rollover", window=None, **options):
        preset = presets.copy(owner, uuid4().hex, copy_of, options)
        return new_chat(preset=preset.id, context_window=window)

    return make
