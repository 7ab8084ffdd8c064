"""Who a token belongs to."""

from django.conf import settings
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare

from .models import LinkOwner, digest_of


def owner() -> User:
    """The account that set the app up. It alone is a superuser."""
    found = User.objects.filter(is_superuser=True).order_by("pk").first()
    defaults = {"is_superuser": True, "password": "!"}
    return found or User.objects.get_or_create(username="owner", defaults=defaults)[0]


def user_for(token: str) -> User | None:
    if constant_time_compare(token, settings.OWNER_TOKEN):
        return owner()
    return User.objects.filter(api_tokens__digest=digest_of(token), is_active=True).first()


class LinkBackend(BaseBackend):
    """Signs in with the owner's token alone. An API token must not be able to make more."""

    def authenticate(  # type: ignore[override]
        self, request: HttpRequest | None, *, token: str
    ) -> User | None:
        matches = constant_time_compare(token, settings.OWNER_TOKEN)
        return self.get_user(owner().pk) if matches else None

    def get_user(self, user_id: int) -> User | None:
        return LinkOwner.objects.filter(pk=user_id).first()
