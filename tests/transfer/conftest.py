import io

import pytest

from sessions_app.transfer import writing
from sessions_app.transfer.importing import import_file
from tests.chat import Chat


@pytest.fixture
def bring(owner):
    """Import bytes, and give the report with a `chat` for its first session."""

    def run(data, **options):
        report = import_file(owner, io.BytesIO(data), **options)
        report.chat = Chat(report.sessions[0])
        return report

    return run


@pytest.fixture
def small_transactions(monkeypatch):
    monkeypatch.setattr(writing, "TRANSACTION_WEIGHT", 2000)
