import secrets
from datetime import datetime, timedelta
from hashlib import sha256

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

INVITATION_DAYS = 7


def digest_of(secret: str) -> str:
    """The secrets are long and random, so a fast hash is enough."""
    return sha256(secret.encode()).hexdigest()


class Credential(models.Model):
    """A secret that is shown once. Only its hash is kept."""

    name = models.CharField(_("name"), max_length=80)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name

    def issue(self) -> str:
        secret = secrets.token_urlsafe(32)
        self.digest = digest_of(secret)
        self.save()
        return secret


class ApiToken(Credential):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        return self.filter(created_at__gt=timezone.now() - timedelta(days=INVITATION_DAYS))


class Invitation(Credential):
    """Lets one person make an account. Using it deletes it."""

    objects = InvitationQuerySet.as_manager()

    @property
    def expires_at(self) -> datetime:
        return self.created_at + timedelta(days=INVITATION_DAYS)


class SignInAttempt(models.Model):
    """A try at a password that has failed, or is still being checked."""

    username = models.CharField(max_length=150)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"


class LinkOwner(User):
    """The owner, signed in by the link. Such a sign-in lasts only as long as the link's token."""

    class Meta:
        proxy = True

    def get_session_auth_hash(self) -> str:
        token: str = settings.OWNER_TOKEN
        return salted_hmac(super().get_session_auth_hash(), token, algorithm="sha256").hexdigest()
