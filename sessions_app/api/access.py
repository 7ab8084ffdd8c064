"""Who is calling, and which sessions are theirs."""

from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from ninja.security import HttpBearer

from rollover_site.accounts.tokens import user_for
from sessions_app.models import Session
from sessions_app.store.threads import db


class Call(HttpRequest):
    auth: User


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return user_for(token)


class AsyncBearerToken(HttpBearer):
    """For the calls that wait, and so must not hold a thread."""

    async def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return await db(user_for, token)


def own_session(request: Call, session_id: UUID | str) -> Session:
    try:
        return Session.objects.owned_by(request.auth).get(pk=session_id)
    except ValidationError:
        raise Session.DoesNotExist from None
