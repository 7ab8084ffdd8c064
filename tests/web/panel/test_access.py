from django.contrib.auth.models import User
from django.urls import reverse

from sessions_app.agent import keepsakes
from sessions_app.agent.attachments import read_upload
from sessions_app.web.panel.urls import within_a_session


def test_no_panel_opens_another_users_session(client, chat):
    upload = read_upload("a.txt", b"Private")
    chat.send("Private", attachments=[upload])
    keepsakes.save_note(chat.session, "n", "Private", None)
    known = {"seq": chat.events("assistant")[0].seq, "digest": upload.ref.digest}
    client.force_login(User.objects.create_user("member"))
    for route in within_a_session:
        arguments = {name: known[name] for name in route.pattern.converters}
        address = reverse(route.name, kwargs={"session_id": chat.session.pk, **arguments})
        answers = client.get(address, {"name": "n", "path": "a.txt"}), client.post(address)
        assert [answer.status_code for answer in answers] in ([404, 404], [405, 404]), route.name
