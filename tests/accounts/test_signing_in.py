from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client

from rollover_site.accounts.models import SignInAttempt

from .people import PASSWORD, by_link, by_password, is_signed_in, new_token

SIGN_IN = "/accounts/sign-in/"
NEW_PASSWORD = {"new_password1": "a newer passphrase", "new_password2": "a newer passphrase"}


def attempt(username="member", password="wrong", **meta):
    return Client().post(SIGN_IN, {"username": username, "password": password}, **meta)


def test_the_link_signs_the_owner_in_and_leaves_the_address(db, client, settings):
    response = client.get("/", {"token": settings.OWNER_TOKEN})
    assert response.url == "/"
    assert client.get("/accounts/").context["user"].is_superuser


@pytest.mark.parametrize("token", ["", "wrong", "令牌\x00", "x" * 10_000], ids=len)
def test_a_wrong_link_says_where_the_right_one_is(db, client, token):
    response = client.get("/", {"token": token})
    assert response.status_code == 403
    assert "rollover serve" in response.text
    assert not is_signed_in(client)


def test_an_api_token_does_not_open_the_pages(owner, client):
    assert client.get("/", {"token": new_token(owner)}).status_code == 403


def test_a_lone_owner_is_sent_to_the_link_and_not_asked_for_a_password(owner, client):
    page = client.get("/", follow=True).text
    assert "rollover serve" in page
    assert 'type="password"' not in page


def test_a_new_token_ends_the_sign_ins_made_with_the_old_one(owner, settings):
    linked = by_link()
    linked.post("/accounts/password/", NEW_PASSWORD)
    with_password = by_password("owner", NEW_PASSWORD["new_password1"])
    assert is_signed_in(linked)
    settings.OWNER_TOKEN = "another token"
    assert not is_signed_in(linked)
    assert is_signed_in(with_password)
    assert is_signed_in(by_link())


def test_a_new_password_needs_the_old_one_and_signs_other_browsers_out(member):
    here, there = by_password("member"), by_password("member")
    refused = here.post("/accounts/password/", NEW_PASSWORD | {"old_password": "wrong"})
    assert "old password was entered incorrectly" in refused.text
    here.post("/accounts/password/", NEW_PASSWORD | {"old_password": PASSWORD})
    assert is_signed_in(here)
    assert not is_signed_in(there)
    assert not is_signed_in(by_password("member"))


def test_signing_out_ends_the_sign_in_on_the_server(member):
    browser, thief = by_password("member"), Client()
    thief.cookies.load({name: cookie.value for name, cookie in browser.cookies.items()})
    assert is_signed_in(thief)
    browser.post("/accounts/sign-out/")
    assert not is_signed_in(thief)


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/accounts/", "/accounts/"), ("https://example.com/", "/")]
)
def test_signing_in_returns_only_to_a_page_of_this_site(member, client, wanted, reached):
    form = {"username": "member", "password": PASSWORD, "next": wanted}
    assert client.post(SIGN_IN, form).url == reached


def test_htmx_is_told_to_leave_the_page_rather_than_given_the_form(db, client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/sessions/1/"}
    response = client.post("/accounts/tokens/", headers=headers)
    assert (response.status_code, response.content) == (401, b"")
    assert response["HX-Redirect"] == f"{SIGN_IN}?next=/sessions/1/"


def test_guessing_shuts_out_the_guesser_for_a_while_and_nobody_else(member):
    assert [attempt().status_code for _ in range(11)] == [200] * 10 + [429]
    assert "Wait 15 minutes" in attempt(password=PASSWORD).text
    assert attempt(password=PASSWORD, REMOTE_ADDR="192.0.2.1").status_code == 302
    SignInAttempt.objects.update(at=F("at") - timedelta(minutes=15))
    assert attempt(password=PASSWORD).status_code == 302
    assert not SignInAttempt.objects.exists()


@pytest.mark.parametrize("shared", [{"username": "member"}, {"address": "127.0.0.1"}])
def test_guesses_spread_over_names_or_addresses_are_limited_too(member, shared):
    rows = ({"username": f"name{n}", "address": f"192.0.2.{n}"} | shared for n in range(100))
    SignInAttempt.objects.bulk_create(SignInAttempt(**row) for row in rows)
    assert attempt(password=PASSWORD).status_code == 429


def test_guesses_made_at_once_do_not_slip_under_the_limit(member):
    def guess(_):
        try:
            return attempt().status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(guess, range(24)))
    assert 0 < statuses.count(200) <= 10
    assert set(statuses) == {200, 429}


def test_no_number_of_failures_locks_the_link(owner, client):
    for _ in range(12):
        attempt("owner")
        client.get("/", {"token": "wrong"})
    assert is_signed_in(by_link())


def test_a_forwarded_address_counts_only_behind_a_proxy(member, settings):
    forwarded = {"HTTP_X_FORWARDED_FOR": "203.0.113.9, 192.0.2.1"}
    attempt(**forwarded)
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    attempt(**forwarded)
    assert {row.address for row in SignInAttempt.objects.all()} == {"127.0.0.1", "192.0.2.1"}


@pytest.mark.parametrize("username", ["", "a\x00b", "x" * 5000, "<b>", "㍿" * 150], ids=len)
def test_an_odd_name_gets_the_form_again(member, username):
    response = attempt(username)
    assert response.status_code == 200
    assert "<b>" not in response.text
