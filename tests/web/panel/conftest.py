import pytest
from django.urls import reverse


@pytest.fixture
def client(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def url(chat):
    return lambda name, *more: reverse(name, args=[chat.session.pk, *more])
