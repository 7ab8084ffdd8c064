import pytest
from sessions_app.context.events import User
from sessions_app.models import Session
from sessions_app.store import search


def test_a_question_finds_its_message(db, django_user_model):
    user = django_user_model.objects.create(username="a")
    s = Session.objects.create(owner=user)
    search.add(s, [User(seq=1, text="We bought a café\0 in 北京大学"), User(seq=2, text="other")])
    for q in ["buy", "cafe", "北京", '"a cafe"']:
        assert search.find(s, q)[0].seq == 1
    assert search.find_everywhere(user, "other")[0].session_id == s.pk
    assert search.find(s, "") == []
    search.remove(s, [1])
    assert search.find(s, "cafe") == []
    s.delete()
