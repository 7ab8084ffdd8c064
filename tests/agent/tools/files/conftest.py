import pytest

from sessions_app.agent import keepsakes
from sessions_app.agent.attachments import read_upload
from sessions_app.agent.halting import recovered
from sessions_app.models import AllowedTool
from tests.provider import call, calls


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def working(new_chat, owner, folder):
    """A session with a folder that it may write to."""
    for name in ("write_file", "edit_file"):
        AllowedTool.objects.create(user=owner, name=name)
    return new_chat(workspace=str(folder))


@pytest.fixture
def attach():
    def attach(chat, name, data):
        with recovered(chat.session.pk) as log:
            keepsakes.store_file(log, read_upload(name, data))

    return attach


@pytest.fixture
def run_all(provider):
    """Have the model make these calls in one reply, and give their results."""

    def run_all(chat, *steps):
        provider.script(calls(*steps))
        chat.send("Go on")
        results = chat.events("tool_result")[-len(steps) :]
        assert all(result.shown is None for result in results), "A result did not fit its room."
        return results

    return run_all


@pytest.fixture
def run(run_all):
    return lambda chat, tool, **arguments: run_all(chat, call(tool, **arguments))[0]
