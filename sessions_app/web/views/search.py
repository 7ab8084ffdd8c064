"""Searching one session, or all of a user's."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from sessions_app.agent.actions import one_line
from sessions_app.models import Session
from sessions_app.store import search
from sessions_app.web.access import session_for

from .pages import render_main

MAX_HITS = 40
MAX_TITLES = 8
MAX_QUERY_CHARS = 500


def _query(request: HttpRequest) -> str:
    return one_line(request.GET.get("q", "")[:MAX_QUERY_CHARS])


@require_safe
@never_cache
def everywhere(request: HttpRequest) -> HttpResponse:
    query, own = _query(request), Session.objects.owned_by(request.user)
    hits = search.find_everywhere(request.user, query, MAX_HITS) if query else []
    sessions = own.only("title").in_bulk({hit.session_id for hit in hits})
    context = {
        "query": query,
        "titled": own.only("title").filter(title__icontains=query)[:MAX_TITLES] if query else [],
        "hits": [(hit, sessions[hit.session_id]) for hit in hits if hit.session_id in sessions],
    }
    return render_main(request, "search/everywhere.html", context)


@require_safe
def within(request: HttpRequest, session_id: UUID) -> HttpResponse:
    query, session = _query(request), session_for(request, session_id)
    hits = search.find(session, query, MAX_HITS) if query else []
    context = {"query": query, "within": session, "hits": [(hit, session) for hit in hits]}
    template = "search/hits.html" if "q" in request.GET else "search/within.html"
    return render(request, template, context)
