"""Every view needs a sign-in, unless it says otherwise."""

from django.contrib.auth import login
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from .tokens import user_for


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path != "/" or "token" not in request.GET:
            return None
        if user := user_for(request.GET["token"]):
            login(request, user)
        return redirect("/")
