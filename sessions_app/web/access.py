"""Reaching a session from a page, and answering a request that is refused."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from sessions_app.context.errors import Conflict, Refused
from sessions_app.models import Session

View = Callable[..., HttpResponseBase]


def user_of(request: HttpRequest) -> User:
    """The middleware has turned away anyone who is not signed in."""
    return cast(User, request.user)


def session_for(request: HttpRequest, session_id: UUID) -> Session:
    return get_object_or_404(Session.objects.owned_by(request.user), pk=session_id)


def refusing(view: View) -> View:
    """Answer a refusal with its text, which the page shows as it is."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except Refused as refusal:
            status = 409 if isinstance(refusal, Conflict) else 400
            return HttpResponse(str(refusal), "text/plain; charset=utf-8", status)

    return guarded
