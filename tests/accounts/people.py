"""Members, and browsers signed in as them."""

import re

from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client

from rollover_site.accounts.models import ApiToken

PASSWORD = "correct horse battery"


def new_member(name):
    return User.objects.create_user(name, password=PASSWORD)


def by_link():
    browser = Client()
    browser.get("/", {"token": settings.OWNER_TOKEN})
    return browser


def by_password(name, password=PASSWORD):
    browser = Client()
    browser.post("/accounts/sign-in/", {"username": name, "password": password})
    return browser


def by_token(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def new_token(user):
    return ApiToken(user=user, name="script").issue()


def is_signed_in(browser):
    return browser.get("/accounts/").status_code == 200


def secret_in(response):
    return re.search(r'id="secret" value="([^"]+)"', response.text)[1]
