"""Random sessions against a strict provider, with the rules that must hold in all of them."""

import threading
from collections import Counter
from itertools import pairwise

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sessions_app.agent import keepsakes, replay
from sessions_app.context.presets import BUILT_IN
from sessions_app.context.state import State
from sessions_app.models import ModelChoice
from tests.chat import eventually, words
from tests.provider import call, calls, cut, fail, overflow, raw_call, say, stall

MODELS = {"openai-chat:a": 4096, "openai:b": 6000, "anthropic:c": 8192, "google:d": 16_000}

sizes = st.sampled_from([3, 60, 500, 1400, 5000])
tool_calls = st.one_of(
    st.just(call("notes", action="read", name="big")),
    st.just(call("history", action="search", query="harbor")),
    st.just(call("get_context_remaining")),
    st.just(raw_call("notes", '{"action": "list"}', id="reused")),
    st.just(raw_call("notes", '{"broken')),
    sizes.map(lambda n: call("notes", action="append", name="log", content=words(n // 3 + 1))),
    sizes.map(
        lambda n: call("todo_write", todos=[{"content": words(n // 5), "status": "pending"}])
    ),
    sizes.map(lambda n: call("new_context", handoff=words(n // 5))),
)
batches = st.builds(
    lambda batch, text, reasoning: calls(*batch, text=text, reasoning=reasoning),
    st.lists(tool_calls, min_size=1, max_size=4),
    st.sampled_from(["", "Let me see."]),
    st.sampled_from(["", "Thinking it over."]),
)
faults = st.sampled_from([fail(500), fail(400), cut("Half of"), say(""), overflow()])
replies = sizes.map(lambda n: say(words(n)))
scripts = st.lists(st.one_of(batches, batches, batches, faults, replies), max_size=6)
moves = st.one_of(
    st.tuples(st.just("send"), sizes, scripts),
    st.tuples(st.just("send"), sizes, scripts),
    st.tuples(st.sampled_from(["queue", "steer", "stop"]), sizes, scripts),
    st.tuples(st.sampled_from(["compact", "resume", "restart"])),
    st.tuples(st.just("switch"), st.sampled_from(list(MODELS))),
)


class Player:
    def __init__(self, chat, provider):
        self.chat, self.provider, self.sent, self.steps = chat, provider, 0, []
        provider.always(self.answer)

    def answer(self, request):
        if "Stop here and write" in request.messages[-1].text:
            return say("What happened, in short.")
        return self.steps.pop(0) if self.steps else say("Done.")

    def text(self, size):
        self.sent += 1
        return words(size, f"<request {self.sent}>")

    def send(self, size, script):
        self.steps = list(script)
        self.chat.send(self.text(size))

    def interrupt(self, first, size, script):
        """Start a turn, and return once the provider is on its first reply."""
        self.steps = [first, *script]
        self.chat.post(self.text(size))
        eventually(lambda: len(self.steps) <= len(script) or not self.chat.session.running)

    def queue(self, size, script, steer=False):
        hold = threading.Event()
        self.interrupt(
            calls(call("get_context_remaining"), text="One moment.", hold=hold), size, script
        )
        self.chat.post(self.text(3), steer=steer)
        hold.set()
        self.chat.wait()

    def steer(self, size, script):
        self.queue(size, script, steer=True)

    def stop(self, size, script):
        self.interrupt(stall("Half of it"), size, script)
        self.chat.stop()

    def compact(self):
        if self.chat.state.news:
            self.chat.compact()

    def resume(self):
        if self.chat.state.can_continue:
            self.chat.resume()

    def restart(self):
        remembered = self.chat.state
        self.chat.forget()
        assert self.chat.state == remembered

    def switch(self, model):
        self.provider.window = MODELS[model]
        self.chat.configure(model=model)


def check_log(chat):
    """Replays the log, checking each request that was answered against the state it came from."""
    state, notices = State(), Counter()
    for event in chat.events():
        if event.kind == "assistant":
            entries = replay.request_behind(event, state).messages
            # Checked here too, since the adapter would paper over it for the provider.
            asked = [c.id for entry in entries for c in getattr(entry, "calls", [])]
            answered = [entry.call_id for entry in entries if hasattr(entry, "call_id")]
            assert sorted(asked) == sorted(answered), "no unpaired tool call"
            sent = "\n".join(
                getattr(entry, "visible", entry.text)
                for entry in entries
                if not is_quotation(entry)
            )
            for message in state.standing.request:
                assert sent.count(message.text.partition(">")[0] + ">") == 1, (
                    "the open request, once"
                )
        elif event.kind == "notice" and event.topic in ("open", "level", "reminder"):
            notices[event.window, event.topic == "open", event.level] += 1
        elif event.kind == "checkpoint" and event.reason in ("pressure", "overflow"):
            assert event.tokens_after < event.tokens_before
        state.apply(event)
    assert set(notices.values()) <= {1}, "no notice twice"
    assert not state.unanswered


def is_quotation(entry):
    return any(
        mark in entry.text[:200]
        for mark in ("Quotations from", "Quoted from", "You called", "You made")
    )


def check_requests(chat, requests):
    for earlier, later in pairwise(requests):
        assert not (too_large(earlier) and too_large(later)), "over the window twice running"
    turns = [r for r in requests if "Stop here and write" not in r.messages[-1].text]
    breaks = sum(not later.extends(earlier) for earlier, later in pairwise(turns))
    assert breaks <= len(chat.events("checkpoint", "setup")) - 1, "each request extends the last"


def too_large(request):
    return request.tokens > next(
        size for name, size in MODELS.items() if name.endswith(request.model)
    )


def test_the_rules_hold_in_random_sessions(new_chat, provider, request):
    ModelChoice.objects.bulk_create(
        ModelChoice(name=n, context_window=w) for n, w in MODELS.items()
    )

    @settings(max_examples=request.config.getoption("--random-sessions"), phases=[Phase.generate])
    @given(
        st.sampled_from([*BUILT_IN, "standard-rollover"]),
        st.sampled_from(list(MODELS)),
        st.sampled_from([1.0, 1.3]),
        st.lists(moves, min_size=4, max_size=10),
    )
    def play(preset, model, scale, game):
        provider.reset()
        provider.window, provider.scale = MODELS[model], scale
        chat = new_chat(preset=preset, model=model)
        keepsakes.save_note(chat.session, "big", words(4000), None)
        player = Player(chat, provider)
        for name, *arguments in game:
            getattr(player, name)(*arguments)
        player.send(3, [])

        assert chat.events()[-1].text == "Done.", "the next message always works"
        assert not provider.violations, "no unpaired tool call"
        assert not [error for error in chat.events("error") if error.source == "app"]
        assert len(chat.events("user")) == player.sent
        assert chat.replays()
        check_log(chat)
        check_requests(chat, provider.requests)

    play()
