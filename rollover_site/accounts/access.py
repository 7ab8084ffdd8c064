"""Access checks for code outside this app."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest

View = TypeVar("View", bound=Callable[..., Any])


def owner_only(view: View) -> View:
    """Mark a view as the owner's. The middleware enforces it, as it does `login_not_required`."""
    view.owner_only = True  # type: ignore[attr-defined]
    return view


def signed_in_user(session_key: str | None) -> User | None:
    """Who a session cookie stands for at this moment."""
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = get_user(request)
    return user if isinstance(user, User) else None
