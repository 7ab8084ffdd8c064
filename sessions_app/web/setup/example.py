"""Opening the example session."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from sessions_app.agent import example
from sessions_app.web.access import refusing, user_of


@require_POST
@refusing
def open_example(request: HttpRequest) -> HttpResponse:
    return redirect(example.create(user_of(request)))
