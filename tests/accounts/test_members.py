from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test import Client

from rollover_site.accounts.models import ApiToken, Invitation
from sessions_app.agent import actions
from sessions_app.context.errors import Refused
from sessions_app.models import CustomPreset, Event, ModelChoice, Session
from sessions_app.store import feed, presets
from sessions_app.store.threads import spawn
from tests.chat import Chat
from tests.provider import stall

from .people import PASSWORD, by_link, by_password, by_token, is_signed_in, new_token, secret_in

JSON = "application/json"


def invite():
    return secret_in(by_link().post("/accounts/invitations/", {"invitation-name": "A colleague"}))


def join(link, name, password=PASSWORD):
    browser = Client()
    form = {"username": name, "password1": password, "password2": password}
    return browser, browser.post(link, form)


def test_an_invitation_makes_one_member(owner):
    link = invite()
    assert Client().get(link).status_code == 200
    browser, _ = join(link, "first")
    assert is_signed_in(browser)
    assert not User.objects.get(username="first").is_superuser
    _, again = join(link, "second")
    assert again.status_code == 404
    assert "Ask the owner for a new one" in again.text
    assert User.objects.count() == 2


@pytest.mark.parametrize(
    ("name", "password", "complaint"),
    [("Owner", PASSWORD, "already exists"), ("new", "password", "too common")],
)
def test_a_refused_name_or_password_leaves_the_invitation_usable(owner, name, password, complaint):
    link = invite()
    assert complaint in join(link, name, password)[1].text
    assert is_signed_in(join(link, "new")[0])


def test_an_invitation_expires_and_can_be_cancelled(owner):
    old = invite()
    Invitation.objects.update(created_at=F("created_at") - timedelta(days=7))
    cancelled = invite()
    by_link().post(f"/accounts/invitations/{Invitation.objects.open().get().pk}/cancel/")
    assert [join(link, "new")[1].status_code for link in (old, cancelled)] == [404, 404]


def test_a_token_is_shown_once_kept_hashed_and_works_until_revoked(member):
    browser = by_password("member")
    made = browser.post("/accounts/tokens/", {"token-name": "Backups"})
    token = secret_in(made)
    assert "no-store" in made["Cache-Control"]
    assert token not in browser.get("/accounts/").text + str(ApiToken.objects.values().get())
    assert by_token(token).post("/api/sessions", {}, JSON).status_code == 201
    assert Session.objects.get().owner == member
    browser.post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert by_token(token).get("/api/sessions").status_code == 401


def test_removing_a_member_stops_their_turn_and_deletes_all_they_had(member, chat, provider):
    chat.send("The owner's own")
    browser, token = by_password("member"), new_token(member)
    presets.copy(member, "theirs", "standard", {})
    theirs = Chat(actions.create_session(member))
    provider.script(stall("Half a"))
    theirs.post("Go on for ever")
    provider.wait_for(2)
    viewer = spawn(feed.until_settled(theirs.session.pk))

    by_link().post(f"/accounts/people/{member.pk}/remove/")

    viewer.result(timeout=20)
    assert not is_signed_in(browser)
    assert by_token(token).get("/api/sessions").status_code == 401
    assert not CustomPreset.objects.exists()
    assert set(Event.objects.values_list("session", flat=True)) == {chat.session.pk}
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM search_session WHERE session_id = %s", [theirs._session.pk.hex]
        )
        assert cursor.fetchone() == (0,)


def test_the_owner_cannot_be_removed(owner):
    assert by_link().post(f"/accounts/people/{owner.pk}/remove/").status_code == 404


def test_turns_are_limited_for_each_user_even_when_sent_at_once(member, chat, provider, settings):
    settings.MAX_RUNNING_TURNS = 2
    provider.always(stall("Half a"))
    token, together = new_token(member), Barrier(6)

    def send(session):
        together.wait()
        try:
            return by_token(token).post(
                f"/api/sessions/{session.pk}/messages", {"text": "Go"}, JSON
            )
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(send, [actions.create_session(member) for _ in range(6)]))
    assert sorted(answer.status_code for answer in answers) == [202] * 2 + [429] * 4
    assert Event.objects.filter(kind="user").count() == 2
    chat.post("The owner is not held up")
    assert chat.session.running


@pytest.mark.parametrize("model", ["openai-chat:costly", "local:/no/such/model.gguf"])
def test_a_member_names_only_models_on_offer(member, model):
    api = by_token(new_token(member))
    ModelChoice.objects.create(name="openai-chat:offered", context_window=8192)
    made = api.post("/api/sessions", {"model": "openai-chat:offered"}, JSON)
    for refused in (
        api.post("/api/sessions", {"model": model}, JSON),
        api.patch(f"/api/sessions/{made.json()['id']}", {"model": model}, JSON),
    ):
        assert refused.status_code == 422
        assert "offer" in refused.json()["detail"]


def test_a_model_that_is_not_on_offer_is_not_reached_through_a_session_that_has_it(
    member, provider
):
    """As after a lossless import, or once the owner has taken the model away."""
    choice = ModelChoice.objects.create(name="openai-chat:costly", context_window=8192)
    chat = Chat(actions.create_session(member, model=choice.name, preset="standard"))
    chat.send("While it is on offer")
    choice.delete()
    for action in (lambda: chat.send("Again"), chat.compact):
        with pytest.raises(Refused, match="offer"):
            action()
    assert len(provider.requests) == 1
