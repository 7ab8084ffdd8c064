import gzip
import re
import zlib
from io import BytesIO
from json import dumps
from threading import Event
from uuid import uuid4

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.views.defaults import server_error

from sessions_app.models import ModelChoice, Session
from sessions_app.store import events
from sessions_app.transfer.importing import import_file
from sessions_app.web.urls import event_patterns, session_patterns
from tests.provider import call, calls, say

CLICK = {"HX-Request": "true", "HX-Target": "main"}


@pytest.fixture
def client(client, owner):
    client.force_login(owner)
    return client


def long_session(owner, count):
    said = [{"role": ("user", "assistant")[n % 2], "content": f"m{n}."} for n in range(count)]
    import_file(owner, BytesIO(dumps({"messages": said}).encode()))
    return Session.objects.order_by("-last_seq")[0]


def test_blank_page_and_a_refused_first_message_leave_no_session(client):
    assert client.get("/").status_code == 200
    for fields, cause in [
        ({"text": " "}, "empty"),
        ({"text": "Hi", "preset": "nothing"}, "no preset"),
        ({"text": "Hi", "context_window": "12"}, "4096"),
        ({"text": "Hi", "model": "nameless"}, "provider:name"),
    ]:
        response = client.post("/start/", fields)
        assert (response.status_code, cause in response.text) == (400, True)
    assert not Session.objects.exists()


def test_without_a_model_the_blank_page_offers_set_up_and_can_be_typed_in(client, settings):
    settings.DEFAULT_MODEL = ""
    page = client.get("/").text
    assert "first-run" in page
    assert 'data-testid="composer"' in page
    assert "size unknown" in page
    assert "No model is set up" in client.post("/start/", {"text": "Hi"}).text


def test_choosing_a_model_offers_the_windows_that_it_can_take(client):
    ModelChoice.objects.create(name="openai-chat:larger", context_window=20_000)
    fields, headers = {"model": "openai-chat:larger"}, {"HX-Trigger-Name": "model"}
    answer = client.post("/choose/", fields, headers=headers).text
    assert re.findall(r'<option value="(\d*)"', answer) == ["", "4096", "8192", "16384"]
    assert 'aria-valuemax="20000"' in answer


def test_unknown_address_gets_the_apps_own_page(client):
    response = client.get(f"/sessions/{uuid4()}/")
    assert (response.status_code, "Back to Rollover" in response.text) == (404, True)
    assert "Back to Rollover" in server_error(response.wsgi_request).text


def test_preset_cannot_be_changed_after_the_first_message(client, chat):
    chat.send("Hello")
    response = client.post(reverse("choose", args=[chat.session.pk]), {"preset": "minimal"})
    assert response.status_code == 409


def test_no_route_reaches_another_users_session(client, chat):
    chat.send("Private words")
    client.force_login(User.objects.create(username="guest"))
    routes = [str(route.pattern) for route in session_patterns]
    routes += [f"events/3/{route.pattern}" for route in event_patterns]
    for route in routes:
        url = chat.session.get_absolute_url() + re.sub("<.*>", "text", route)
        assert {client.get(url).status_code, client.post(url).status_code} == {404, 405}
    for url in ("/", "/sessions/", "/search/?q=private"):
        assert "Private words" not in client.get(url).text


def test_opening_costs_the_same_at_any_length(client, owner):
    costs = []
    for count in (100, 2000):
        session = long_session(owner, count)
        events.state_of(session)
        with CaptureQueriesContext(connection) as queries:
            page = client.get(session.get_absolute_url(), headers=CLICK).text
        assert f"m{count - 1}." in page
        assert "<html" not in page
        costs.append((len(queries), page.count('data-testid="message"') <= 12))
    assert costs[0] == costs[1] <= (6, True)


def test_short_session_comes_whole(client, owner):
    page = client.get(long_session(owner, 40).get_absolute_url()).text
    assert page.count('data-testid="message"') == 40


def test_paging_either_way_gives_each_message_once(client, owner):
    session = long_session(owner, 200)
    first = client.get(session.get_absolute_url(), {"at": 90}).text
    pages = [first]
    for direction, end in [("older", 0), ("newer", 1)]:
        page = first
        while link := re.search(rf'hx-get="([^"]+/{direction}/)"', page):
            page = client.get(link[1]).text
            pages.insert(end * len(pages), page)
    shown = re.findall(r'data-role="\w+">(?:<p>)?m(\d+)\.', "".join(pages))
    assert shown == [str(n) for n in range(200)]
    assert "ws-connect" in pages[-1]


def test_jump_finds_a_queued_message_where_it_was_delivered(client, chat, provider):
    hold = Event()
    provider.script(calls(*[call("get_context_remaining")] * 40, text="Let me see", hold=hold))
    chat.post("First")
    provider.wait_for(1)
    chat.post("Waited")
    hold.set()
    chat.wait()
    seq = chat.events("user")[-1].seq
    assert "Waited" in client.get(chat.session.get_absolute_url(), {"at": seq}).text


@pytest.mark.parametrize(
    ("at", "status"), [("0", 200), ("99999", 200), ("x", 400), ("9" * 30, 400)]
)
def test_jump_to_nowhere(client, chat, at, status):
    chat.send("Hello")
    assert client.get(chat.session.get_absolute_url(), {"at": at}).status_code == status


def test_huge_message_is_shown_in_part_and_the_rest_on_demand(client, chat, provider):
    provider.always(say("Read"))
    chat.send("".join(f"<{n}> " for n in range(60_000)))
    parts = [client.get(chat.session.get_absolute_url()).text]
    assert len(parts[0]) < 60_000
    while link := re.search(r'hx-get="([^"]+/more/[^"]+)"', parts[-1]):
        parts.append(client.get(link[1]).text)
    parts[0] = parts[0].partition('data-role="user">')[2]
    whole = "".join(part.partition("<button")[0] for part in parts)
    assert whole == "".join(f"&lt;{n}&gt; " for n in range(60_000))


def test_session_list_is_paged(client, owner):
    Session.objects.bulk_create(Session(owner=owner, title=f"title{n}") for n in range(45))
    first = client.get("/").text
    rest = client.get(re.search(r'hx-get="(/sessions/\?[^"]+)"', first)[1]).text
    assert len(re.findall(r">title\d+<", first)) == 30
    assert len(set(re.findall(r">title\d+<", first + rest))) == 45


def test_streamed_response_is_one_gzip_file(server):
    page = server.api.get(f"{server.url}/accounts/sign-in/").text
    script = re.search(r'"(/static/\w+/)', page)[1] + "django_htmx/htmx-2.min.js"
    with server.api.stream("GET", server.url + script) as response:
        body = b"".join(response.iter_raw())
    # Like a browser, zlib stops at the end of the first file.
    assert zlib.decompress(body, wbits=31) == gzip.decompress(body)
