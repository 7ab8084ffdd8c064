"""What the model saw: the request behind one reply, rebuilt from the log."""

import json
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from sessions_app.agent import replay
from sessions_app.context import tokens
from sessions_app.context.events import Assistant, SideCall
from sessions_app.store import events
from sessions_app.web.access import session_for

from . import layout


def request_seen(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = session_for(request, session_id)
    answer = events.get(session, seq)
    if not isinstance(answer, Assistant | SideCall):
        raise Http404
    before = events.state_at(session, seq - 1)
    sent = replay.request_behind(answer, before)
    setup, rows = sent.setup, layout.rows(sent, before)
    prompt_tokens = tokens.MESSAGE_OVERHEAD + tokens.count(setup.system_prompt)
    context = {
        "session": session,
        "answer": answer,
        "matches": sent.digest == answer.request_digest,
        "setup": setup,
        "prompt_tokens": prompt_tokens,
        "tool_tokens": setup.tokens - prompt_tokens,
        "tools": [(tool, json.dumps(tool.parameters, ensure_ascii=False)) for tool in setup.tools],
        "rows": rows,
        "estimate": setup.tokens + sum(row.tokens for row in rows),
    }
    return render(request, "panel/seen.html", context)
