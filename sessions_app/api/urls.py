"""The JSON API: who may call it, and how it says no."""

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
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


_calls, _app, _namespace = api.urls
_calls.append(re_path("", no_such_call))
for _call in _calls:
    if isinstance(_call, URLPattern):
        login_not_required(_call.callback)  # The API takes a token in place of a sign-in.
urlpatterns = [path("", (_calls, _app, _namespace))]
