"""What is done to responses on their way out."""

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

# No remote images either: a model could leak a conversation through an image's address.
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


class ContentSecurityPolicyMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response


class ReleaseConnectionMiddleware(MiddlewareMixin):
    """Django would keep a pooled connection until a slow client had read all of the response."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        return response
