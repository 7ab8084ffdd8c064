"""The JSON API: who may call it, and how it says no."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import (
    ObjectDoesNotExist,
    RequestDataTooBig,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import ValidationError

from sessions_app.agent.actions import Busy
from sessions_app.context.errors import Conflict, Refused
from sessions_app.store.schema import describe_fault

from . import content, files, presets, sessions, transfer
from .access import BearerToken

api = NinjaAPI(
    title="Rollover",
    version="1",
    description="Sessions that outlive the model's context window.",
    auth=BearerToken(),
    docs=Swagger(settings={"validatorUrl": None}),
)
for module in (sessions, content, files, presets, transfer):
    api.add_router("", module.router)


def _detail(text: str, status: int) -> JsonResponse:
    return JsonResponse({"detail": text}, status=status)


@api.exception_handler(Refused)
def refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    return _detail(str(refusal), {Conflict: 409, Busy: 429}.get(type(refusal), 422))


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return _detail("; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors), 422)


@api.exception_handler(MultiPartParserError)
def malformed(request: HttpRequest, error: Exception) -> HttpResponse:
    return _detail(f"The multipart form cannot be read: {error}", 400)


@api.exception_handler(RequestDataTooBig)
@api.exception_handler(TooManyFieldsSent)
@api.exception_handler(TooManyFilesSent)
def oversized(request: HttpRequest, error: Exception) -> HttpResponse:
    return _detail(
        f"A request holds at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files, "
        f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields and "
        f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB of text. Send it in parts.",
        413,
    )


@api.exception_handler(Http404)
@api.exception_handler(ObjectDoesNotExist)
def missing(request: HttpRequest, error: Exception) -> HttpResponse:
    return _detail("There is no such session, or no such thing in it.", 404)


@api.exception_handler(DatabaseError)
def unavailable(request: HttpRequest, fault: DatabaseError) -> HttpResponse:
    return _detail(describe_fault(fault), 503)


@csrf_exempt
def no_such_call(request: HttpRequest) -> HttpResponse:
    return _detail("There is no such call. /api/docs lists them.", 404)


def _explaining_405(view: Callable[..., Any]) -> Callable[..., Any]:
    """Ninja answers a wrong method in plain text, and has no handler for it."""

    def explained(response: HttpResponse) -> HttpResponse:
        if response.status_code != 405:
            return response
        allowed = ", ".join(sorted(response["Allow"].split(", ")))
        refusal = _detail(f"This address takes only {allowed}.", 405)
        refusal["Allow"] = allowed
        return refusal

    def plain(request: HttpRequest, **parts: Any) -> HttpResponse:
        return explained(view(request, **parts))

    async def waiting(request: HttpRequest, **parts: Any) -> HttpResponse:
        return explained(await view(request, **parts))

    return wraps(view)(waiting if iscoroutinefunction(view) else plain)


_calls, _app, _namespace = api.urls
# Ninja's own view of the root is a 404 page. Its name is still needed, to build addresses from.
_calls = [call for call in _calls if getattr(call, "name", "") != "api-root"]
_calls += [path("", no_such_call, name="api-root"), re_path("", no_such_call)]
for _call in _calls:
    if isinstance(_call, URLPattern):
        # The API takes a token in place of a sign-in.
        _call.callback = login_not_required(_explaining_405(_call.callback))
urlpatterns = [path("", (_calls, _app, _namespace))]
