import gettext
import shutil
import subprocess
from pathlib import Path

import pytest
from django.core.management import call_command
from django.utils import translation

from sessions_app.context.options import HELP
from sessions_app.context.presets import BUILT_IN
from sessions_app.web import phrases
from tests.requirements import require

ROOT = Path(__file__).parents[2]
CATALOGUE = Path("sessions_app/locale/zh_Hans/LC_MESSAGES/django.po")


def entries(compiled):
    with compiled.open("rb") as file:
        return {key: text for key, text in gettext.GNUTranslations(file)._catalog.items() if key}


def test_every_phrase_in_the_source_is_translated_and_compiled(tmp_path, monkeypatch, settings):
    require(shutil.which("xgettext"), "GNU gettext is not installed.")
    for folder in ("templates", "rollover_site", "sessions_app"):
        ignore = shutil.ignore_patterns("__pycache__", "data")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignore)
    monkeypatch.chdir(tmp_path)
    settings.LOCALE_PATHS = [tmp_path / "sessions_app/locale"]
    call_command("makemessages", locale=["zh_Hans"], no_obsolete=True, verbosity=0)

    for fault in ("--untranslated", "--only-fuzzy"):
        assert not subprocess.check_output(["msgattrib", fault, CATALOGUE], text=True)
    subprocess.run(["msgfmt", "--check-format", "-o", "fresh.mo", CATALOGUE], check=True)
    assert entries(tmp_path / "fresh.mo") == entries(ROOT / CATALOGUE.with_suffix(".mo"))


def test_presets_and_options_are_listed_for_translation():
    assert set(phrases.PRESETS) == {
        text for preset in BUILT_IN.values() for text in (preset.label, preset.description)
    }
    assert set(phrases.OPTIONS) == {
        text for option in HELP.values() for text in (option.meaning, option.allowed)
    }


@pytest.mark.parametrize(
    ("logged", "chinese"),
    [
        ("Stopped.", "已停止。"),
        ("Paused after 250 steps in one turn.", "本轮已执行 250 步，现已暂停。"),
        ("Imported from Claude.ai.", "导入自 Claude.ai。"),
        ("It is 100% busy. Trying again in 0.5 s.", "It is 100% busy. 将在 0.5 秒后重试。"),
    ],
)
def test_logged_text_is_shown_in_the_language_of_its_reader(logged, chinese):
    assert phrases.translated(logged) == logged
    with translation.override("zh-hans"):
        assert phrases.translated(logged) == chinese
