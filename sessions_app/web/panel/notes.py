"""The notes panel, and editing and downloading a note."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from sessions_app.agent import keepsakes
from sessions_app.context.errors import Conflict, Refused
from sessions_app.models import Note, Session
from sessions_app.store import events, notes
from sessions_app.web.access import refusing, session_for
from sessions_app.web.form_base import Form, LongText

from .editing import saved

# A larger note is listed by name and size, so that a refresh stays small.
PREVIEWED_TOKENS = 2000


class NoteForm(Form):
    name = forms.CharField(label=_("Name"))
    content = LongText(label=_("Text"), rows=12, strip=False, required=False)
    replaces = forms.IntegerField(required=False, widget=forms.HiddenInput)

    @property
    def starts_in(self) -> str:  # type: ignore[override]
        return "content" if self.initial else "name"

    def clean_name(self) -> str:
        with self.refusals_beside("name"):
            return notes.clean_name(self.cleaned_data["name"])
        return ""

    def clean_content(self) -> str | None:
        content: str = self.cleaned_data["content"]
        if "delete" in self.data:
            return None
        if not content.strip():
            raise forms.ValidationError(_("A note needs some text."))
        return content


def panel(request: HttpRequest, session_id: UUID) -> HttpResponse:
    return render(request, "panel/notes.html", _kept(session_for(request, session_id)))


def kept(request: HttpRequest, session_id: UUID) -> HttpResponse:
    return render(request, "panel/kept.html", _kept(session_for(request, session_id)))


def _kept(session: Session) -> dict[str, Any]:
    standing = events.state_of(session).standing
    return {
        "session": session,
        "plan": standing.plan,
        "pins": standing.pins,
        "notes": notes.views(session, PREVIEWED_TOKENS),
    }


@refusing
def edit(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = session_for(request, session_id)
    if request.method != "POST":
        note = _named(request, session) if "name" in request.GET else None
        initial = note and {"name": note.name, "content": note.content, "replaces": note.seq}
        return _editor(request, session, NoteForm(initial=initial))
    form = NoteForm(request.POST.dict())
    if form.is_valid():
        try:
            keepsakes.save_note(session, **form.cleaned_data)
            return saved()
        except Conflict:
            # Show both versions. Saving again replaces the one that has now been seen.
            theirs = notes.find(session, form.cleaned_data["name"])
            if theirs and not form.cleaned_data["replaces"]:
                form.add_error("name", _("There is a note of that name. Choose another."))
                return _editor(request, session, form)
            form.data = {**form.data, "replaces": theirs and theirs.seq}
            return _editor(request, session, form, clash=True, theirs=theirs)
        except Refused as refusal:
            form.add_error("content", str(refusal))
    return _editor(request, session, form)


def _editor(request: HttpRequest, session: Session, form: NoteForm, **more: Any) -> HttpResponse:
    return render(request, "panel/note_form.html", {"session": session, "form": form, **more})


def _named(request: HttpRequest, session: Session) -> Note:
    if note := notes.find(session, request.GET.get("name", "")):
        return note
    raise Refused(_("There is no note of that name any more."))


@refusing
def download(request: HttpRequest, session_id: UUID) -> HttpResponse:
    note = _named(request, session_for(request, session_id))
    return _attachment(note.content, "text/markdown; charset=utf-8", notes.file_name(note))


def download_all(request: HttpRequest, session_id: UUID) -> HttpResponse:
    archive = notes.as_zip(session_for(request, session_id))
    return _attachment(archive, "application/zip", "notes.zip")


def _attachment(content: str | bytes, media_type: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(content, media_type, headers={"Content-Disposition": disposition})
