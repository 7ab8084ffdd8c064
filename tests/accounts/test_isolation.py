"""Walks every route as someone else. A new route is found by itself, and taken to be closed."""

import re
from contextlib import nullcontext
from fnmatch import fnmatch

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client

from rollover_site.accounts.models import ApiToken, Invitation
from rollover_site.asgi import application
from sessions_app import models
from sessions_app.agent import actions, keepsakes
from sessions_app.agent.attachments import read_upload
from sessions_app.store import presets
from tests.chat import Chat

from .people import new_token
from .routes import METHODS, http_routes, socket_routes

SECRET = "canary7"  # in everything of the victim's, and in no request
# Every row of the victim's has this id and this name, so any parameter finds one.
NUMBER, NAME = 4242, "private"
# Every route that is not named here must refuse. A session's routes must refuse all but its user.
OPEN_TO_VISITORS = "/healthz /language/ /accounts/sign-in/ /api/docs /api/openapi.json"
OPEN_TO_MEMBERS = f"""{OPEN_TO_VISITORS}
    / /start/ /prepare/ /choose/ /sessions/ /search/ /example/ /import/* /presets/* /settings/
    /accounts/ /accounts/sign-out/ /accounts/password/ /accounts/tokens/
    /api/sessions /api/presets /api/import
"""
OPEN_TO = {"visitor": OPEN_TO_VISITORS, "member": OPEN_TO_MEMBERS, "owner": "*"}
FIELD = re.compile(r'<(?:input|select|textarea|button)[^>]* name="([^"]+)"')


@pytest.fixture
def people(owner):
    return {"owner": owner, "member": User.objects.create(pk=NUMBER, username="member")}


def furnish(victim, provider):
    """Give `victim` one of everything, and return the values that name them in an address."""
    upload = read_upload(f"{NAME}.txt", f"zebra {SECRET}".encode())
    chat = Chat(actions.create_session(victim, title=SECRET, instructions=SECRET))
    chat.send(f"zebra {SECRET}", attachments=[upload])
    keepsakes.save_note(chat.session, NAME, SECRET, None)
    keepsakes.pin(chat.session, SECRET)
    presets.copy(victim, NAME, "standard", {"system_prompt": SECRET}, SECRET)
    models.CustomPreset.objects.update(id=NUMBER)
    models.AllowedTool.objects.create(pk=NUMBER, user=victim, name=SECRET)
    ApiToken(pk=NUMBER, user=victim, name=SECRET).issue()
    if victim.is_superuser:
        address = f"{provider.env['OPENAI_BASE_URL']}/{SECRET}"
        models.Provider(NUMBER, NAME, "openai-chat", address, SECRET).save()
        models.ModelChoice(NUMBER, f"{NAME}:model", 8192).save()
        models.Folder(NUMBER, str(settings.DATA_DIR / NAME)).save()
        models.McpServer(NUMBER, NAME, {"command": "false", "args": [SECRET]}).save()
        Invitation(pk=NUMBER, name=SECRET).issue()
    return {
        "session_id": chat.session.pk,
        "seq": chat.events("assistant")[0].seq,
        "digest": upload.ref.digest,
        "int": NUMBER,
    } | dict.fromkeys(("str", "slug", "path"), NAME)


def rows_of_others(intruder):
    """The whole database, but for the intruder's own rows."""
    found = {}
    for app in ("auth", "accounts", "sessions_app"):
        for model in apps.get_app_config(app).get_models():
            rows = model._base_manager.order_by("pk")
            fields = {field.name for field in model._meta.fields}
            links = {"owner": "owner", "user": "user", "session": "session__owner", "email": "pk"}
            for field in fields & links.keys() if intruder else ():
                rows = rows.exclude(**{links[field]: intruder.pk})
            if model.__name__ not in ("Permission", "SignInAttempt"):
                found[model.__name__] = list(rows.values())
    return found


class Caller:
    """Sends both a cookie and a token, and passes the CSRF check, as a real user can."""

    def __init__(self, user):
        self.user = user
        headers = {"Authorization": f"Bearer {new_token(user)}"} if user else {}
        self.client = Client(headers=headers)

    def sign_in(self):
        cookie = self.client.cookies.get(settings.SESSION_COOKIE_NAME)
        if self.user and not (cookie and cookie.value):
            self.client.force_login(self.user)

    def call(self, route, method, values, form=None):
        self.sign_in()
        path = f"{route.path(values)}?q=zebra&name={NAME}&copy_of={NAME}&preset={NAME}"
        if method != "POST" or path.startswith("/api/"):
            return self.client.generic(method, path, *route.body(method))
        response = self.client.post(path, form)
        # A bad field may be refused before access is looked at, which would show nothing.
        return self.client.post(path) if response.status_code == 400 else response

    @async_to_sync
    async def listen(self, path, origin="http://testserver"):
        """The socket's first frame, if it opens."""
        cookies = "; ".join(f"{name}={c.value}" for name, c in self.client.cookies.items())
        headers = {"host": "testserver", "origin": origin, "cookie": cookies}
        socket = WebsocketCommunicator(
            application,
            f"{path}?after=0&language=en",
            [(k.encode(), v.encode()) for k, v in headers.items()],
        )
        opened, _ = await socket.connect(20)
        first = await socket.receive_output(20) if opened else {}
        await socket.disconnect(timeout=20)
        return first.get("text", "")


def text_of(response):
    if not response.streaming:
        return response.content.decode(errors="replace")
    if response["Content-Type"] == "text/event-stream":
        return SECRET  # It never ends, and is all about one session.
    with pytest.warns() if response.is_async else nullcontext():
        return b"".join(response).decode(errors="replace")


def intrusions(intruder, route, values, form, must_refuse):
    for method in METHODS:
        response = intruder.call(route, method, values, form)
        sent_to_sign_in = response.get("Location", "").startswith("/accounts/sign-in/")
        if SECRET in text_of(response) + str(response.headers):
            yield f"{method} {route.template} shows it"
        elif must_refuse and not (sent_to_sign_in or response.status_code in (401, 403, 404, 405)):
            yield f"{method} {route.template} answers {response.status_code}"


@pytest.mark.parametrize(
    ("who", "whose"), [("visitor", "owner"), ("member", "owner"), ("owner", "member")]
)
def test_no_route_shows_or_changes_what_is_anothers(people, provider, who, whose):
    values = furnish(people[whose], provider)
    rightful, intruder = Caller(people[whose]), Caller(people.get(who))
    routes = [route for route in http_routes() if not (route.owner_only and who == "owner")]

    # The same addresses do work for the victim, whose forms give the fields to send.
    pages = [text_of(rightful.call(route, "GET", values)) for route in routes]
    assert sum(SECRET in page for page in pages) >= 10
    form = dict.fromkeys(FIELD.findall("".join(pages)), NAME)

    before, faults = rows_of_others(intruder.user), []
    for route in routes:
        in_session = "session_id" in route.parameters
        is_open = any(fnmatch(route.template, pattern) for pattern in OPEN_TO[who].split())
        faults += intrusions(intruder, route, values, form, must_refuse=in_session or not is_open)
        if in_session and intruder.user and len(route.parameters) > 1:
            own = values | {"session_id": actions.create_session(intruder.user).pk}
            faults += intrusions(intruder, route, own, form, must_refuse=False)
        if (after := rows_of_others(intruder.user)) != before:
            faults.append(f"{route.template} changes {[k for k in after if after[k] != before[k]]}")
            before = after
    assert not faults

    rightful.sign_in()
    intruder.sign_in()
    assert any(SECRET in rightful.listen(route.path(values)) for route in socket_routes())
    for route in socket_routes():
        assert not rightful.listen(route.path(values), origin="http://testserver:81")
        assert not intruder.listen(route.path(values))
