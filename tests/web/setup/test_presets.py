import pytest
from django.urls import reverse

from sessions_app.context.options import HELP
from sessions_app.context.presets import BUILT_IN
from sessions_app.models import Preference
from sessions_app.store import presets

COPY = reverse("preset-copy", args=["standard-rollover"])


def as_shown(client, url, **changes):
    """What a browser would post from the form at `url`."""
    values = {field.name: field.value() for field in client.get(url).context["form"]}
    return {name: v for name, v in (values | changes).items() if v is not None and v is not False}


@pytest.mark.parametrize("source", BUILT_IN)
def test_an_untouched_copy_equals_its_source_and_is_selected(client, owner, source):
    url = reverse("preset-copy", args=[source])
    client.post(url, as_shown(client, url))
    assert presets.get(owner, Preference.objects.get().preset).options == BUILT_IN[source].options


def test_every_option_is_on_the_page(client):
    page = client.get(COPY).text
    assert all(f'name="{name}"' in page for name in HELP)


def test_each_bad_option_is_refused_beside_its_field_with_its_range(client, owner):
    typed = as_shown(client, COPY, threshold_ratio="0.95", notice_levels="half", usable_ratio="")
    response = client.post(COPY, typed)
    errors = response.context["form"].errors
    assert errors.keys() == {"threshold_ratio", "notice_levels", "usable_ratio"}
    assert "0.1 to 0.9" in errors["threshold_ratio"][0]
    assert 'value="half"' in response.text
    assert not owner.presets.exists()


def test_thresholds_follow_the_options_and_the_window(client):
    typed = as_shown(client, COPY, label="", size="100,000", token_limit=50000, fallback_buffer=999)
    rows = dict(client.post(reverse("preset-thresholds"), typed).context["rows"])
    assert (rows["Last chance"], rows["Rollover"], rows["Hard limit"]) == (50_000, 50_999, 95_000)


def test_copies_with_one_name_or_a_chinese_one_get_their_own_ids(client, owner):
    for label in ("Standard", "长篇", "长篇"):
        client.post(COPY, as_shown(client, COPY, label=label))
    assert [row.slug for row in owner.presets.all()] == ["preset", "preset-2", "standard-2"]


def test_only_its_owner_edits_or_deletes_a_copy(client, member, owner):
    client.post(COPY, as_shown(client, COPY, label="Mine"))
    copy, edit, delete = (reverse(f"preset-{a}", args=["mine"]) for a in ("copy", "edit", "delete"))
    assert {member.post(url).status_code for url in (copy, edit, delete)} == {404}
    client.post(edit, as_shown(client, edit, retain_tokens=0))
    assert presets.get(owner, "mine").options.retain_tokens == 0
    client.post(delete)
    assert not owner.presets.exists()
    assert not Preference.objects.exists()
