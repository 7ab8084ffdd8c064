"""The built-in presets."""

from .options import Options
from .parts import Value

PICKER_DEFAULT = "standard"
HEADLESS_DEFAULT = "standard-rollover"


class Preset(Value, frozen=True, kw_only=True):
    id: str
    label: str
    description: str
    options: Options


def _summarising(**options: object) -> Options:
    return Options(
        pressure="summary",
        threshold_ratio=0.8,
        retain_ratio=0.16,
        notes_enabled=False,
        history_enabled=False,
        auto_recall_tokens=0,
        **options,  # type: ignore[arg-type]
    )


BUILT_IN = {
    preset.id: preset
    for preset in (
        Preset(
            id="standard",
            label="Standard",
            description="Pauses to summarise when the window is full.",
            options=_summarising(tools=("plan", "files", "mcp")),
        ),
        Preset(
            id="standard-rollover",
            label="Standard + rollover",
            description="Moves to a fresh window at once, with notes and searchable history.",
            options=Options(),
        ),
        Preset(
            id="handoff",
            label="Clean handoff",
            description="The model starts each phase afresh from its own handoff, with no tail.",
            options=Options(
                pressure="summary", scope="body_after_prefix", retain_ratio=0, auto_recall_tokens=0
            ),
        ),
        Preset(
            id="rollover-recap",
            label="Rollover + recap",
            description="Adds a recap to each rollover: for stories, or models with no notes.",
            options=Options(reset_mode="handoff-summarize"),
        ),
        Preset(
            id="minimal",
            label="Minimal",
            description="Plain chat with no tools. Summarises when full.",
            options=_summarising(tools=(), system_prompt="You are a helpful assistant."),
        ),
    )
}
