"""Limits on guessing passwords. They are counted in the database, so all processes share them.

The owner's link is not limited: its token is too long to guess, and a limit would only let a
stranger lock the owner out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from .models import SignInAttempt

MINUTES = 15
# Failures allowed in that time. The first is the lowest, so that one stranger locks nobody out.
LIMITS = {("username", "address"): 10, ("username",): 100, ("address",): 100}


@contextmanager
def counted(request: HttpRequest, username: str) -> Iterator[None]:
    """Refuse an attempt that is over a limit, and count it as a failure if it raises."""
    attempts = SignInAttempt.objects
    attempts.filter(at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
    source = {"username": username[:150], "address": _address(request)}
    # Written before it is counted, so that attempts made at once cannot all slip under the limit.
    attempt = attempts.create(**source)
    for fields, limit in LIMITS.items():
        if attempts.filter(**{field: source[field] for field in fields}).count() > limit:
            attempt.delete()
            raise ValidationError(
                _("Too many sign-ins have failed. Wait %(minutes)d minutes, then try again."),
                code="limited",
                params={"minutes": MINUTES},
            )
    yield
    attempts.filter(**source).delete()


def _address(request: HttpRequest) -> str:
    # Only the last entry is the proxy's own word; the client may have written the rest.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    trusted = forwarded if settings.SECURE_PROXY_SSL_HEADER else ""
    return str(trusted or request.META.get("REMOTE_ADDR", ""))[:64]
