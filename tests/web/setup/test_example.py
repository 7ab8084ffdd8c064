from django.urls import reverse

from sessions_app.models import Session
from tests.chat import Chat


def test_any_message_rolls_the_example_over_with_its_plan_and_note(member, provider):
    response = member.post(reverse("example"))
    chat = Chat(Session.objects.get(owner=member.user, example=True))
    assert response.url == chat.session.get_absolute_url()
    assert not provider.requests
    assert chat.meter.window == 1
    assert chat.meter.until_rollover > 0

    chat.send("?")
    [checkpoint] = chat.events("checkpoint")
    assert checkpoint.reason == "pressure"
    assert "Harbour is the library" in checkpoint.text
    assert "Scan the prints" in checkpoint.text
    assert "biscuit tin" not in str(provider.requests[0].messages)


def test_the_example_opens_before_a_model_is_set(client):
    assert client.post(reverse("example"), follow=True).status_code == 200
    assert Session.objects.get().notes.count() == 1
