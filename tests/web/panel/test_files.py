import io

import pytest
from PIL import Image

from sessions_app.agent.attachments import read_upload
from sessions_app.models import Folder


def attach(chat, name, data):
    upload = read_upload(name, data)
    chat.send("See this", attachments=[upload])
    return upload


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work" / "docs").mkdir(parents=True)
    (tmp_path / "work" / "docs" / "plan.html").write_text("<h1>Inside</h1>")
    (tmp_path / "private.txt").write_text("Outside")
    (tmp_path / "work" / "link.txt").symlink_to(tmp_path / "private.txt")
    return Folder.objects.create(path=str(tmp_path.resolve() / "work")).path


def test_an_image_is_served_inline(client, chat, url):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    response = client.get(url("file", attach(chat, "dot.png", picture.getvalue()).ref.digest))
    assert response["Content-Type"] == "image/png"
    assert response["Content-Disposition"].startswith("inline")


@pytest.mark.parametrize("name", ["page.html", "drawing.svg"])
def test_all_else_is_a_download_even_once_replaced(client, chat, url, name):
    first = attach(chat, name, b"<svg><script>1</script></svg>")
    attach(chat, name, b"A later version")
    response = client.get(url("file", first.ref.digest))
    assert response.getvalue() == first.data
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == f'attachment; filename="{name}"'
    assert "sandbox" in response["Content-Security-Policy"]


def test_a_file_is_found_only_through_its_own_session(client, new_chat, url):
    elsewhere = attach(new_chat(), "a.txt", b"Text")
    assert client.get(url("file", elsewhere.ref.digest)).status_code == 404


def test_a_folders_files_download_and_nothing_outside_it_does(client, chat, url, folder):
    assert "docs/plan.html" in client.post(url("panel-files"), {"workspace": folder}).text
    inside = client.get(url("folder-file"), {"path": "docs/plan.html"})
    assert inside.getvalue() == b"<h1>Inside</h1>"
    assert inside["Content-Disposition"].startswith("attachment")
    for path in ("../private.txt", "link.txt", f"{folder}/../private.txt", "docs", "gone", ""):
        assert client.get(url("folder-file"), {"path": path}).status_code in (400, 404)


def test_only_the_owner_chooses_a_workspace_and_only_an_offered_one(
    client, chat, url, owner, folder, tmp_path
):
    assert client.post(url("panel-files"), {"workspace": str(tmp_path)}).context["form"].errors
    owner.is_superuser = False
    owner.save()
    assert folder not in client.get(url("panel-files")).text
    assert client.post(url("panel-files"), {"workspace": folder}).status_code == 403
    assert chat.session.workspace == ""
