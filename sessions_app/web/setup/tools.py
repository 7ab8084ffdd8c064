"""Settings for what a model may reach: folders, MCP servers and tools that need no approval."""

import json
from pathlib import Path

from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from rollover_site.accounts.access import owner_only
from sessions_app.agent.tools.mcp import check_server, follow_changes, parse_servers
from sessions_app.context.errors import Refused
from sessions_app.models import AllowedTool, Folder, McpServer, Session
from sessions_app.web.access import user_of
from sessions_app.web.form_base import Form, LongText

from .mcp_secrets import masked, unmasked

EXAMPLE = {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}


class FolderForm(Form):
    path = forms.CharField(
        label=_("Folder"), max_length=1000, help_text=_("Its full path on this server.")
    )

    def clean_path(self) -> str:
        try:
            typed = Path(self.cleaned_data["path"]).expanduser()
            found = typed.is_absolute() and typed.is_dir()
        except (OSError, RuntimeError):  # too long a name, or an unknown ~user
            found = False
        if not found:
            raise forms.ValidationError(_("There is no folder there. Enter its full path."))
        folder = typed.resolve()
        if folder.is_relative_to(Path(settings.DATA_DIR).resolve()):
            raise forms.ValidationError(
                _("That folder holds Rollover's own data and keys. Choose another.")
            )
        return str(folder)


class ServersForm(Form):
    servers = LongText(
        label=_("Servers, as mcpServers JSON"),
        rows=10,
        required=False,
        max_length=1_000_000,
        help_text=_("Once saved, the values under env and headers are never shown again."),
    )

    def __init__(self, data: object = None) -> None:
        self.saved = dict(McpServer.objects.values_list("name", "config"))
        shown = {"mcpServers": {name: masked(config) for name, config in self.saved.items()}}
        text = json.dumps(shown, indent=2, ensure_ascii=False) if self.saved else ""
        super().__init__(data, initial={"servers": text})
        attrs = {"class": "json", "spellcheck": "false", "placeholder": json.dumps(EXAMPLE)}
        self.fields["servers"].widget.attrs |= attrs

    def clean_servers(self) -> dict[str, object]:
        try:
            typed = parse_servers(self.cleaned_data["servers"])
            return {name: unmasked(name, c, self.saved.get(name, {})) for name, c in typed.items()}
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


def folders_context(form: FolderForm | None = None) -> dict[str, object]:
    return {"folders": Folder.objects.all(), "folder_form": form or FolderForm()}


def servers_context(form: ServersForm | None = None) -> dict[str, object]:
    return {"servers": McpServer.objects.all(), "servers_form": form or ServersForm()}


def allowed_context(request: HttpRequest) -> dict[str, object]:
    return {"allowed": AllowedTool.objects.filter(user=user_of(request))}


@require_POST
@owner_only
def add_folder(request: HttpRequest) -> HttpResponse:
    form = FolderForm(request.POST)
    if form.is_valid():
        Folder.objects.get_or_create(path=form.cleaned_data["path"])
    return render(request, "setup/folders.html", folders_context(form if form.errors else None))


@require_POST
@owner_only
def delete_folder(request: HttpRequest, pk: int) -> HttpResponse:
    folder = get_object_or_404(Folder, pk=pk)
    with transaction.atomic():
        Session.objects.filter(workspace=folder.path).update(workspace="")
        folder.delete()
    return render(request, "setup/folders.html", folders_context())


@require_POST
@owner_only
def save_servers(request: HttpRequest) -> HttpResponse:
    form = ServersForm(request.POST)
    if not form.is_valid():
        return render(request, "setup/servers.html", servers_context(form))
    servers = form.cleaned_data["servers"]
    with transaction.atomic():
        McpServer.objects.exclude(name__in=servers).delete()
        for name, config in servers.items():
            McpServer.objects.update_or_create(name=name, defaults={"config": config})
    follow_changes()
    return render(request, "setup/servers.html", servers_context() | {"saved": True})


@require_POST
@owner_only
def test_server(request: HttpRequest, pk: int) -> HttpResponse:
    server = get_object_or_404(McpServer, pk=pk)
    try:
        names = check_server(server.name)
    except Refused as refusal:
        return render(request, "setup/verdict.html", {"tone": "error", "text": refusal})
    text = ngettext(
        "Connected. It has %(count)d tool: %(names)s",
        "Connected. It has %(count)d tools: %(names)s",
        len(names),
    ) % {"count": len(names), "names": ", ".join(names)}
    return render(request, "setup/verdict.html", {"text": text})


@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(AllowedTool, user=request.user, pk=pk).delete()
    return render(request, "setup/allowed.html", allowed_context(request))
