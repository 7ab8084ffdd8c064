import pytest

from sessions_app.agent import actions
from sessions_app.context.errors import Conflict, Refused
from sessions_app.models import CustomPreset
from sessions_app.store import presets
from tests.chat import words
from tests.provider import call, say

CONTEXT_TOOLS = ["new_context", "get_context_remaining", "notes", "history"]


@pytest.mark.parametrize(
    ("preset", "tools"),
    [
        ("standard", ["todo_write"]),
        ("minimal", []),
        ("standard-rollover", [*CONTEXT_TOOLS, "todo_write"]),
        ("handoff", [*CONTEXT_TOOLS, "todo_write"]),
        ("rollover-recap", [*CONTEXT_TOOLS, "todo_write"]),
    ],
)
def test_each_preset_offers_its_own_tools(new_chat, provider, preset, tools):
    new_chat(preset=preset).send("Hello")
    assert provider.requests[0].tools == tools


@pytest.mark.parametrize("preset", ["standard", "minimal"])
def test_a_summarising_preset_shows_the_model_nothing_about_rollover(new_chat, provider, preset):
    chat = new_chat(preset=preset)
    for _ in range(6):
        chat.send("stone " * 1500)
    assert [c.method for c in chat.events("checkpoint")] == ["summary"]
    assert not chat.events("notice")
    sent = str([request.body for request in provider.requests]).lower()
    for word in ("rollover", "window", "new_context", "notes", "history", "handoff", "checkpoint"):
        assert word not in sent


def test_a_standard_session_cannot_roll_over_even_if_the_model_tries(new_chat, provider):
    chat = new_chat(preset="standard")
    provider.script(call("new_context"), say("Fine."))
    chat.send("Hello")
    assert "There is no tool new_context" in provider.requests[1].messages[-1].text
    assert chat.meter.window == 1


def test_the_guidance_and_context_tools_stay_under_700_tokens(chat, provider):
    chat.send("Hello")
    assert provider.requests[0].prefix_tokens < 700


@pytest.mark.parametrize("tool", ["notes", "history"])
def test_a_tool_that_is_switched_off_takes_its_guidance_with_it(custom_chat, provider, tool):
    chat = custom_chat(**{f"{tool}_enabled": False})
    for _ in range(4):
        chat.send(words(1900))
    chat.send(words(20_000))
    assert chat.meter.window > 1
    assert tool not in str([request.body for request in provider.requests]).lower()


def test_the_first_message_locks_the_preset(chat):
    chat.configure(preset="handoff")
    chat.send("Hello")
    with pytest.raises(Conflict, match="locked"):
        chat.configure(preset="standard")
    chat.configure(preset="handoff", model="anthropic:scripted")
    assert chat.state.setup.preset == "handoff"


def test_editing_or_deleting_a_copy_never_touches_a_started_session(custom_chat, provider):
    chat = custom_chat(system_prompt="Speak like a sailor.")
    chat.send("One")
    presets.update(CustomPreset.objects.get(), {"system_prompt": "Be terse."})
    chat.send("Two")
    CustomPreset.objects.all().delete()
    chat.send("Three")
    assert [r.system.splitlines()[0] for r in provider.requests] == ["Speak like a sailor."] * 3


def test_a_prefix_that_cannot_fit_is_refused_with_the_numbers(owner):
    with pytest.raises(Refused, match=r"take 3,\d{3} tokens.*full at 3,072"):
        actions.create_session(owner, context_window=4096, instructions=words(3000))


def test_a_token_limit_brings_the_checkpoint_forward(custom_chat, provider):
    chat = custom_chat(token_limit=3000)
    for _ in range(4):
        chat.send(words(800))
    assert chat.meter.window == 2
    assert max(request.tokens for request in provider.requests) < 3000


def test_body_after_prefix_charges_only_growth_and_keeps_its_baseline(custom_chat, provider):
    provider.scale = 1.2
    chat = custom_chat(scope="body_after_prefix", token_limit=2000, system_prompt=words(2000))
    chat.send("Hello")
    chat.send(words(500))
    first = provider.requests[0].tokens
    assert chat.meter.window == 1
    chat.forget()
    assert chat.state.baseline == first
    assert chat.meter.until_rollover == first + 2000 - chat.meter.used

    for _ in range(3):
        chat.send(words(500))
    assert chat.meter.window == 2


def test_the_handoff_preset_opens_with_the_handoff_and_no_old_message(new_chat, provider):
    chat = new_chat(preset="handoff")
    provider.script(say("OLD-REPLY"), call("new_context", handoff="Now build."), say("Built."))
    chat.send("OLD-REQUEST")
    chat.send("Carry on")
    text = provider.requests[-1].text
    assert "Now build." in text
    assert "OLD-" not in text
    assert [c.method for c in chat.events("checkpoint")] == ["rollover"]
