"""The docs agree with the code. `python -m tests.test_docs` prints the preset tables."""

import json
import re
from pathlib import Path

import pytest

from sessions_app.context.options import HELP, Options
from sessions_app.context.presets import BUILT_IN

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def shown(value):
    return f"`{json.dumps(value)}`".replace('"', "")


def preset_tables():
    yield "| Id | Label | What it does | Differs from the defaults in |\n|---|---|---|---|"
    for preset in BUILT_IN.values():
        changed = [
            name for name in HELP if getattr(preset.options, name) != getattr(Options(), name)
        ]
        changes = ", ".join(f"{name} {shown(getattr(preset.options, name))}" for name in changed)
        yield f"| `{preset.id}` | {preset.label} | {preset.description} | {changes} |"
    yield "| Option | Default | Allowed | Meaning |\n|---|---|---|---|"
    for name, option in HELP.items():
        default = shown(getattr(Options(), name))
        yield f"| `{name}` | {default} | {option.allowed} | {option.meaning} |"


def test_the_preset_tables_are_current():
    page = (ROOT / "docs/presets.md").read_text()
    assert [row for row in preset_tables() if row not in page] == []


def test_every_api_call_is_listed():
    from sessions_app.api.urls import api

    page = (ROOT / "docs/scripting.md").read_text()
    listed = {
        (method, path)
        for methods, path in re.findall(r"`([A-Z, ]+) (/api/[^`?]+)", page)
        for method in methods.split(", ")
    }
    real = {
        (method.upper(), re.sub(r"{(\w+)}", lambda m: m[1].split("_")[-1].upper(), path))
        for path, methods in api.get_openapi_schema(path_prefix="/api").get("paths").items()
        for method in methods
    }
    assert listed == real


def test_every_environment_variable_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "rollover_site").glob("*.py"))
    page = (ROOT / "docs/scripting.md").read_text()
    pattern = r"\b(ROLLOVER_[A-Z_]+|DATABASE_URL|REDIS_URL)\b"
    assert set(re.findall(pattern, page)) == set(re.findall(pattern, source))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


if __name__ == "__main__":
    print(*preset_tables(), sep="\n")
