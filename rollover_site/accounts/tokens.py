"""Who a token belongs to."""

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.crypto import constant_time_compare


def owner() -> User:
    """The account that set the app up. It alone is a superuser."""
    found = User.objects.filter(is_superuser=True).order_by("pk").first()
    defaults = {"is_superuser": True, "password": "!"}
    return found or User.objects.get_or_create(username="owner", defaults=defaults)[0]


def user_for(token: str) -> User | None:
    return owner() if constant_time_compare(token, settings.OWNER_TOKEN) else None
