"""Editing the plan, as a checklist with a step on each line."""

import re
from collections.abc import Iterable
from typing import Any, Literal
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from sessions_app.agent import keepsakes
from sessions_app.context.errors import Conflict, Refused
from sessions_app.context.events import Todo
from sessions_app.store import events
from sessions_app.web.access import session_for
from sessions_app.web.form_base import Form, LongText

from .editing import saved

STATUSES: dict[str, Literal["pending", "in_progress", "completed"]] = {
    " ": "pending",
    ">": "in_progress",
    "x": "completed",
}
MARKS = {status: mark for mark, status in STATUSES.items()}
STEP = re.compile(r"(?:[-*] +)?(?:\[([ >xX])?\] *)?(.*)")


def as_checklist(todos: Iterable[Todo]) -> str:
    return "\n".join(f"[{MARKS[todo.status]}] {' '.join(todo.content.split())}" for todo in todos)


def from_checklist(text: str) -> list[Todo]:
    steps = filter(None, (STEP.match(line.strip()) for line in text.split("\n")))
    return [Todo(content=s[2], status=STATUSES[(s[1] or " ").lower()]) for s in steps if s[2]]


class PlanForm(Form):
    starts_in = "goal"
    goal = LongText(label=_("Goal"), rows=2, required=False)
    steps = LongText(
        label=_("Steps"),
        rows=9,
        required=False,
        max_length=100_000,
        help_text=_("One on each line. Start with [x] if it is done, or [>] if it is under way."),
    )
    replaces = forms.IntegerField(required=False, widget=forms.HiddenInput)


def edit(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = session_for(request, session_id)
    context: dict[str, Any] = {"session": session}
    if request.method != "POST":
        plan = events.state_of(session).standing.plan
        seen = plan and {"goal": plan.goal, "steps": as_checklist(plan.todos), "replaces": plan.seq}
        return render(request, "panel/plan_form.html", context | {"form": PlanForm(initial=seen)})
    form = PlanForm(request.POST.dict())
    if form.is_valid():
        typed = form.cleaned_data
        goal, steps = ("", "") if "delete" in form.data else (typed["goal"], typed["steps"])
        try:
            keepsakes.save_plan(session, goal, from_checklist(steps), typed["replaces"])
            return saved()
        except Conflict:
            # Show both versions. Saving again replaces the one that has now been seen.
            session.refresh_from_db()
            theirs = events.state_of(session).standing.plan
            form.data = {**form.data, "replaces": theirs and theirs.seq}
            context |= {"clash": True, "plan": theirs}
        except Refused as refusal:
            form.add_error("steps", str(refusal))
    return render(request, "panel/plan_form.html", context | {"form": form})
