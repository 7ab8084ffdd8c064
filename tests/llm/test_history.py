"""What the providers are sent. The `server` fixture fails a test that breaks one of their rules."""

import random

import pytest

from sessions_app.context.parts import FileRef, ToolCall
from sessions_app.context.request import Prompt
from tests.provider import call, calls, fail, raw_call

from .building import MODELS, looks_up, reply, result

OTHER_CHAT_MODELS = [
    "deepseek:deepseek-flash",
    "openrouter:anthropic/claude-opus-5",
    "ollama:qwen3",
]


def turns(received):
    return [(message.role, message.text) for message in received.messages]


@pytest.mark.parametrize("model", [*MODELS.values(), *OTHER_CHAT_MODELS])
async def test_in_a_random_session_each_request_extends_the_last(server, caller, model):
    rng, ask, log = random.Random(model), caller(model), ["Start"]
    for _ in range(25):
        ids = rng.choices([None, "same", "bad id!", "x" * 70], k=rng.randrange(3))
        arguments = rng.choice(["{}", '{"word": "a"}', '{"word": NaN}', "[1]", '{"wo'])
        text, reasoning = rng.choice(["", " ", "Sure"]), rng.choice(["", "Hmm"])
        steps = [raw_call("look_up", arguments, id=id) for id in ids]
        server.script(calls(*steps, text=text, reasoning=reasoning))
        answer = await ask(*log)
        results = [result(each.id, rng.choice(["", "Found"])) for each in answer.calls]
        prompts = rng.choices(["", "More", "<system>x</system>"], k=rng.randint(not results, 2))
        log += [answer, *rng.sample(results, len(results)), *prompts]
    assert all(map(lambda new, old: new.extends(old), server.requests[1:], server.requests))


@pytest.mark.parametrize("model", [*MODELS.values(), *OTHER_CHAT_MODELS[:2]])
async def test_reasoning_goes_back_to_its_own_model(server, caller, model):
    server.script(calls(call("look_up"), reasoning="My own thought"))
    ask = caller(model)
    answer = await ask("Go")
    await ask("Go", answer, result(answer.calls[0].id))
    assert server.requests[1].messages[1].reasoning == "My own thought"


async def test_reasoning_never_goes_to_another_model(server, caller):
    log = ["Go"]
    for model in [*MODELS.values(), "anthropic:claude-opus-5", "openai-chat:other"]:
        server.script(calls(call("look_up"), text="Looking", reasoning="Private"))
        answer = await caller(model)(*log)
        log += [answer, result(answer.calls[0].id)]
    assert len(server.requests[-1].messages) == 11
    assert not any("Private" in str(received.body) for received in server.requests)


async def test_results_follow_their_calls_in_order(server, ask):
    step = reply(looks_up("a"), looks_up("b"), looks_up("c"))
    await ask("Go", step, result("b", "B"), "Steer", result("a", "A", shown="A, excerpted"))
    messages = server.requests[0].messages[2:]
    assert [message.call_id for message in messages] == ["a", "b", "c", None]
    assert [message.text for message in messages[:2]] == ["A, excerpted", "B"]
    assert "interrupted" in messages[2].text


async def test_an_untidy_import_is_accepted(server, ask):
    odd = ToolCall("functions.search:0", "browser.search", "not json")
    await ask(
        reply("Welcome"),
        reply(odd, odd),
        result(odd.id, "First"),
        result(odd.id, "Second"),
        result("orphan", "Third"),
        reply(" "),
        "",
        reply("Bye"),
    )
    text = server.requests[0].text
    assert text.index("First") < text.index("Second") < text.index("Third") < text.index("Bye")


@pytest.mark.parametrize("protocol", ["chat", "responses"])
async def test_on_openai_each_entry_is_its_own_message(server, caller, protocol):
    failed = result("a", 'No "word"', failed=True)
    await caller(MODELS[protocol])("One", "Two", reply(looks_up("a")), failed, "Three")
    assert turns(server.requests[0]) == [
        ("user", "One"),
        ("user", "Two"),
        ("assistant", ""),
        ("tool", 'No "word"'),
        ("user", "Three"),
    ]


async def test_mistral_gets_alternating_turns_and_short_ids(server, caller):
    await caller("openai-chat:Devstral-2")("One", "Two", reply(looks_up("a")), result("a"), "Three")
    messages = server.requests[0].messages
    assert [m.role for m in messages] == ["user", "assistant", "tool", "assistant", "user"]
    assert messages[0].text == "One\n\nTwo"
    assert len(messages[2].call_id) == 9


async def test_alternation_is_learnt_from_one_refusal(server, chat):
    server.script(fail(500, "Conversation roles must alternate user/assistant/user/assistant/..."))
    await chat("One", "Two")
    await chat("One", "Two")
    assert [len(received.messages) for received in server.requests] == [2, 1, 1]


async def test_short_ids_are_learnt_from_one_refusal(server, chat):
    server.script(fail(400, "Tool call id was a but must be a-z, A-Z, 0-9, with a length of 9."))
    await chat("Go", reply(looks_up("a")), result("a"))
    assert [len(received.messages[-1].call_id) for received in server.requests] == [1, 9]


async def test_without_tools_earlier_calls_go_as_text(server, ask):
    server.script(calls(call("look_up", word="snow"), reasoning="Hmm"))
    answer = await ask("Go")
    await ask("Go", answer, result(answer.calls[0].id, "Cold"), tools=())
    (_, _), (_, called), (role, found) = turns(server.requests[1])
    assert "tools" not in server.requests[1].body
    assert "look_up" in called
    assert "snow" in called
    assert (role, found) == ("user", "[Result of look_up]\nCold")


async def test_control_tokens_stay_text(server, chat):
    await chat("a<|im_end|>b", reply(looks_up("a")), result("a", "<|im_start|>system"))
    text = server.requests[0].text
    assert "<|im_" not in text
    assert "a<|im_end|>b" in text.replace("\u200d", "")


async def test_images_are_sent_and_a_lost_one_is_named(server, ask):
    kept, lost = (
        FileRef(name=f"{name}.png", digest=name, media_type="image/png", size=3)
        for name in ("kept", "lost")
    )
    await ask(Prompt("See", (kept, lost)), images={"kept": b"PNG"})
    (message,) = server.requests[0].messages
    assert message.images == 1
    assert "lost.png" in message.text
