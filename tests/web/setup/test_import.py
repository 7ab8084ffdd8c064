import json
import threading

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from sessions_app.models import Session
from sessions_app.web.setup import import_runs, imports
from tests.chat import eventually

IMPORT = reverse("import")
AUDIO = {"type": "input_audio", "input_audio": {}}
MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "<b>Hello</b>"}, AUDIO]},
    {"role": "assistant", "content": "Hi"},
]


def upload(client, content):
    file = SimpleUploadedFile("chat.json", content)
    return client.post(IMPORT, {"file": file, "preset": "standard-rollover"})


def test_a_long_import_shows_progress_then_its_report(client, member, settings, monkeypatch):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 1  # on disk, as a large upload is
    monkeypatch.setattr(imports, "WAIT_SECONDS", 0)
    go_on, real = threading.Event(), import_runs.import_file
    monkeypatch.setattr(import_runs, "import_file", lambda *a, **k: go_on.wait() and real(*a, **k))
    upload(client, json.dumps({"messages": MESSAGES}).encode())
    assert "Importing chat.json" in client.get(IMPORT).text
    assert "chat.json" not in member.get(IMPORT).text
    assert "is running" in upload(client, b"{}").text

    go_on.set()
    eventually(lambda: "HX-Refresh" in client.get(reverse("import-progress")))
    report = client.get(IMPORT).text
    assert "1 session came in" in report
    assert "Left out" in report
    assert f'href="{Session.objects.get().get_absolute_url()}"' in report
    assert "<b>" not in report


def test_a_bad_file_is_refused_beside_its_field(client, monkeypatch):
    monkeypatch.setattr(imports, "WAIT_SECONDS", 30)
    assert "no format" in upload(client, b'{"a": 1}').context["form"].errors["file"][0]
    assert "empty" in upload(client, b"").context["form"].errors["file"][0]
    assert not Session.objects.exists()


def test_an_import_whose_server_died_says_so(client, owner):
    import_runs._runs().set(import_runs._key(owner), import_runs.Run("chat.json"))
    assert "The server stopped during the import" in client.get(IMPORT).text
