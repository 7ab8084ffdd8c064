from contextlib import suppress

import psutil
from django.conf import settings

from tests.chat import eventually
from tests.llm.local.small_model import small_model


def test_a_real_model_takes_a_turn_rolls_over_and_ends_with_the_server(new_server):
    model = f"local:{small_model()}"
    server = new_server(ROLLOVER_MODEL=model, ROLLOVER_CONTEXT_WINDOW=4096)
    (server.folder / "models").symlink_to(settings.DATA_DIR / "models")
    session = server.new_session(output_limit=32, temperature=0)

    first = server.send(session, "What is the capital of France?")
    assert (bool(first["reply"]), first["error"], first["meter"]["measured"]) == (True, None, True)
    server.api.post(f"/sessions/{session}/compact").raise_for_status()
    second = server.send(session, "And of Italy?")
    assert (bool(second["reply"]), second["error"], second["meter"]["window"]) == (True, None, 2)

    children = psutil.Process(server.process.pid).children(recursive=True)
    assert children
    server.stop()
    assert eventually(lambda: not any(map(is_alive, children)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
