import pytest

from sessions_app.models import ModelChoice
from tests.chat import words
from tests.server import MODEL


def test_settings_reach_the_next_request(client, chat, url, provider):
    chat.send("Hello")
    typed = {"instructions": "Be brief", "temperature": 0, "output_limit": 300, "model": MODEL}
    client.post(url("panel-settings"), typed | {"other_model": "openai-chat:second"})
    chat.send("Again")
    request = provider.requests[-1]
    assert "Be brief" in request.system
    assert (request.body["model"], request.body["temperature"]) == ("second", 0)
    assert chat.state.setup.output_limit == 300


@pytest.mark.parametrize(
    ("field", "value"),
    [("temperature", "3"), ("other_model", "nameless"), ("instructions", words(9000))],
    ids=["range", "model", "fit"],
)
def test_a_bad_setting_is_refused_beside_its_field_and_kept(client, chat, url, field, value):
    response = client.post(url("panel-settings"), {"model": MODEL, field: value})
    assert response.context["form"].errors.keys() == {field}
    assert value in response.text
    assert getattr(chat.session, field, None) != value


def test_a_member_chooses_only_among_the_models_on_offer(client, chat, url, owner):
    owner.is_superuser = False
    owner.save()
    ModelChoice.objects.create(name="openai-chat:offered")
    client.post(url("panel-settings"), {"model": "openai-chat:dear"})
    client.post(url("panel-settings"), {"model": MODEL, "other_model": "openai-chat:dear"})
    assert chat.session.model == MODEL
    client.post(url("panel-settings"), {"model": "openai-chat:offered"})
    assert chat.session.model == "openai-chat:offered"
