import msgspec
import pytest

from sessions_app.context.meter import break_down
from sessions_app.models import ModelChoice
from tests.chat import words
from tests.provider import say


def test_the_meter_is_the_report_with_cached_input_counted_once(chat, provider):
    provider.script(say("OK", usage={"input": 1000, "cached": 800, "output": 50}))
    chat.send("Hello")
    meter = chat.meter
    assert (meter.used, meter.remaining, meter.until_rollover) == (1050, 7782 - 1050, 7168 - 1050)
    assert meter.measured
    assert sum(msgspec.structs.astuple(break_down(chat.state))) == 1050


@pytest.mark.parametrize(("reasoning", "used"), [("", 1100), ("Let me think.", 1500)])
def test_reasoning_counts_only_if_it_is_sent_again(new_chat, provider, reasoning, used):
    chat = new_chat(model="openai:scripted", context_window=8192)
    provider.script(
        say("OK", reasoning=reasoning, usage={"input": 1000, "output": 500, "reasoning": 400})
    )
    chat.send("Hello")
    assert chat.meter.used == used


@pytest.mark.parametrize("usage", ["missing", "zero", {"input": 3}])
def test_with_no_usable_report_the_meter_estimates_and_still_rolls_over(chat, provider, usage):
    provider.usage, provider.window = usage, 8192
    for _ in range(5):
        chat.send(words(1800))
    assert not chat.meter.measured
    assert chat.meter.used == pytest.approx(provider.requests[-1].tokens, rel=0.02)
    assert [c.reason for c in chat.events("checkpoint")] == ["pressure"]


def test_chinese_on_a_dearer_tokeniser_rolls_over_in_time(chat, provider):
    provider.scale, provider.window = 1.8, 8192
    for _ in range(12):
        chat.send("我们下周去杭州看西湖，然后再去苏州。" * 60)
    assert chat.meter.window > 1
    assert {request.status for request in provider.requests} == {200}


def test_directly_after_a_checkpoint_the_old_report_is_gone_but_the_ratio_stays(chat, provider):
    provider.scale = 1.5
    chat.send(words(3000))
    chat.compact()
    meter = chat.meter
    assert (meter.measured, meter.used) == (False, chat.events("checkpoint")[0].tokens_after)
    chat.send("Thanks")
    assert meter.used == pytest.approx(provider.requests[-1].tokens, rel=0.12)


@pytest.mark.parametrize("preset", ["standard", "standard-rollover", "rollover-recap"])
def test_after_a_switch_to_a_smaller_model_every_request_fits(new_chat, provider, preset):
    ModelChoice.objects.create(name="openai-chat:large", context_window=64_000)
    ModelChoice.objects.create(name="openai-chat:small", context_window=4096)
    chat = new_chat(model="openai-chat:large", preset=preset)
    for _ in range(3):
        chat.send(words(5000))
    chat.configure(model="openai-chat:small")
    assert (chat.meter.measured, chat.meter.remaining) == (False, 0)

    provider.window = 4096
    chat.send("What now?")
    assert {request.status for request in provider.requests} == {200}
    assert chat.events()[-1].text == "OK"
    assert chat.replays()


@pytest.mark.parametrize("model", ["openai-chat:x", "anthropic:x"])
def test_the_output_limit_never_takes_a_request_past_the_window(new_chat, provider, model):
    ModelChoice.objects.create(name=model, context_window=8192)
    chat = new_chat(model=model, output_limit=8000)
    for _ in range(4):
        chat.send(words(1500))
    assert all(1000 < r.cap <= 8192 - r.tokens for r in provider.requests)


@pytest.mark.parametrize(("usage", "baseline"), [({"input": 700}, 700), ("missing", 527)])
def test_the_providers_figure_replaces_the_estimated_baseline(chat, provider, usage, baseline):
    provider.usage = usage
    chat.send("Hello")
    assert chat.state.baseline == pytest.approx(baseline, abs=10)
