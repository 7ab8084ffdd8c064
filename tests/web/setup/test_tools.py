import json
import sys

import pytest
from django.urls import reverse

from sessions_app.models import AllowedTool, Folder, McpServer, Session

SERVERS = {
    "near": {"command": "some-server", "env": {"TOKEN": "env-secret"}},
    "far": {"url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "header-secret"}},
}


def save(client, servers):
    return client.post(reverse("mcp-save"), {"servers": json.dumps({"mcpServers": servers})})


def shown(client):
    form = client.get(reverse("settings")).context["servers_form"]
    return json.loads(form["servers"].value())["mcpServers"]


def test_mcp_secrets_are_never_shown_and_survive_an_edit(client):
    assert "-secret" not in save(client, SERVERS).text + client.get(reverse("settings")).text
    edited = shown(client)
    edited["near"]["env"]["MORE"] = "1"
    save(client, edited)
    saved = dict(McpServer.objects.values_list("name", "config"))
    assert saved["near"]["env"] == {"TOKEN": "env-secret", "MORE": "1"}
    assert saved["far"]["headers"] == SERVERS["far"]["headers"]


@pytest.mark.parametrize(
    ("name", "change"), [("far", {"url": "http://127.0.0.1:7/mcp"}), ("near", {"args": ["other"]})]
)
def test_an_mcp_secret_does_not_follow_a_changed_server(client, name, change):
    save(client, SERVERS)
    before, edited = McpServer.objects.get(name=name).config, shown(client)
    edited[name] |= change
    assert "again" in save(client, edited).context["servers_form"].errors["servers"][0]
    assert McpServer.objects.get(name=name).config == before


def test_broken_json_is_kept_and_changes_nothing(client):
    save(client, SERVERS)
    response = client.post(reverse("mcp-save"), {"servers": "{half typed"})
    assert response.context["servers_form"].errors["servers"]
    assert "{half typed" in response.text
    assert McpServer.objects.count() == 2


def test_testing_an_mcp_server_lists_its_tools_or_says_why_not(client):
    time = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    save(client, {"time": time, "wrong": {"command": "no-such-program"}})
    good, bad = (client.post(reverse("mcp-test", args=[s.pk])) for s in McpServer.objects.all())
    assert "get_current_time" in good.text
    assert bad.context["tone"] == "error"
    save(client, {})


def test_a_folder_must_exist_and_hold_none_of_the_apps_data(client, settings):
    data = settings.DATA_DIR
    for path in (data, data / "missing", "relative", "~no-such-user"):
        response = client.post(reverse("folder-add"), {"path": str(path)})
        assert response.context["folder_form"].errors["path"]
    assert not Folder.objects.exists()


def test_removing_a_folder_takes_it_from_its_sessions(client, owner, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("work").resolve())
    client.post(reverse("folder-add"), {"path": f"{path}/"})
    Session.objects.create(owner=owner, workspace=path)
    client.post(reverse("folder-delete", args=[Folder.objects.get(path=path).pk]))
    assert Session.objects.get().workspace == ""


def test_each_user_sees_and_revokes_only_their_own_tools(client, member):
    tool = AllowedTool.objects.create(user=member.user, name="their_tool")
    revoke = reverse("tool-revoke", args=[tool.pk])
    assert "their_tool" not in client.get(reverse("settings")).text
    assert client.post(revoke).status_code == 404
    assert "their_tool" in member.get(reverse("settings")).text
    assert "their_tool" not in member.post(revoke).text
    assert not AllowedTool.objects.exists()
