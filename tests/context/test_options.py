import pytest

from sessions_app.context.errors import Refused
from sessions_app.context.options import HELP, Options, with_changes


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threshold_ratio", 0.95),
        ("threshold_ratio", float("nan")),
        ("usable_ratio", 1.2),
        ("token_limit", 0),
        ("token_limit", True),
        ("fallback_buffer", -1),
        ("notice_levels", [0.25, 2]),
        ("notice_levels", "half"),
        ("reminder_ratio", 0),
        ("retain_ratio", 0.9),
        ("retain_tokens", 1.5),
        ("handoff_max_chars", 0),
        ("pressure", "forget"),
        ("reset_mode", None),
        ("scope", "body"),
        ("tools", ["shell"]),
        ("notes_enabled", "maybe"),
        ("history_enabled", 2),
        ("auto_recall_tokens", -5),
        ("system_prompt", 7),
    ],
)
def test_a_bad_option_is_refused_by_name_with_its_range(name, value):
    with pytest.raises(Refused) as refusal:
        with_changes(Options(), {name: value})
    assert str(refusal.value) == f"{name} must be {HELP[name].allowed}."


def test_an_unknown_option_lists_the_real_ones():
    with pytest.raises(Refused, match=r"'thresholdRatio'.*threshold_ratio"):
        with_changes(Options(), {"thresholdRatio": 0.5})
