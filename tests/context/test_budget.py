import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.context.budget import budget_for
from sessions_app.context.events import Setup
from sessions_app.context.options import Options


def budget(size, output_limit=None, **options):
    return budget_for(
        Setup(
            model="m",
            context_window=size,
            model_window=size,
            preset="p",
            options=Options(**options),
            system_prompt="",
            output_limit=output_limit,
        )
    )


def test_the_default_limits_are_shares_of_the_window():
    found = budget(200_000)
    assert (found.usable, found.limit, found.threshold) == (190_000, 180_000, 180_000)
    assert (found.tail_tokens, found.step_tokens, found.recall_tokens) == (20_000, 25_000, 1000)


@pytest.mark.parametrize(("token_limit", "limit"), [(50_000, 50_000), (99_000, 90_000)])
def test_a_token_limit_is_clamped_to_nine_tenths(token_limit, limit):
    assert budget(100_000, token_limit=token_limit).limit == limit


@pytest.mark.parametrize(("buffer", "threshold"), [(2000, 92_000), (20_000, 95_000)])
def test_the_fallback_buffer_stops_at_the_usable_size(buffer, threshold):
    assert budget(100_000, fallback_buffer=buffer).threshold == threshold


@pytest.mark.parametrize(("output_limit", "ceiling"), [(None, 3072), (256, 3840), (9000, 3072)])
def test_the_ceiling_leaves_room_for_the_reply(output_limit, ceiling):
    assert budget(4096, output_limit).ceiling == ceiling


def test_retain_tokens_overrides_the_ratio():
    assert budget(100_000, retain_tokens=0).tail_tokens == 0


@given(st.integers(4096, 10_000_000), st.integers(10, 90))
def test_shares_are_exact_floors(size, percent):
    assert budget(size, threshold_ratio=percent / 100).limit == size * percent // 100
