import pytest
from django.contrib.auth.models import User
from django.test import Client


@pytest.fixture
def client(client, owner, settings, tmp_path):
    """The owner, on an installation with no model."""
    settings.DEFAULT_MODEL, settings.DEFAULT_MODEL_WINDOW, settings.DATA_DIR = "", None, tmp_path
    client.force_login(owner)
    return client


@pytest.fixture
def member(owner):
    client = Client()
    client.user = User.objects.create_user("member")
    client.force_login(client.user)
    return client
