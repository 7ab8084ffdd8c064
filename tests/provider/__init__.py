"""A scripted model provider over real HTTP: OpenAI Chat, OpenAI Responses, Anthropic and Google.

    with Provider() as provider:
        os.environ.update(provider.env)  # every *_BASE_URL and *_API_KEY; any model name works
        provider.script(call("notes", action="list"), say("Done"))
        ...
        assert provider.requests[1].extends(provider.requests[0])
        assert not provider.violations

Each request takes the next step of `provider.script(...)`, and after those the one given to
`provider.always(...)`, at first `say("OK")`. A step may be a function from the request to a step.
A request that is refused for its key, its form or its size takes no step.

    say(text, reasoning=, finish="length" | "window" | "filter", usage=, rate=, hold=)
    call(tool, **arguments)     raw_call(tool, '{"broken', id="fixed")
    calls(call(...), call(...), text=, and any option of say)
    fail(status, message, headers=, code=, in_stream=)     overflow(window=, in_stream=)
    no_tools()                  Ollama's refusal of tools
    cut(text or step)           the connection drops after the content
    unfinished(text or step)    the stream ends cleanly with no finish reason
    stall(text or step)         nothing more comes until the client leaves

Text streams a word at a time, `rate` words a second. `hold`, a `threading.Event`, pauses the
stream half way until it is set. `usage` is "missing", "zero", or a dict that overrides any of
input, output, cached and reasoning. Text that passes the output cap or the window is cut there.

    provider.window             enforced on prompt + output cap, in each protocol's wording
    provider.advertised_window  what the model listing reports
    provider.truncates          drop the oldest messages silently instead, as Ollama does
    provider.scale              the model's tokens per tiktoken token
    provider.usage              the default for every step's `usage`
    provider.key                the key that it wants; None takes any
    provider.models             the names that it lists
    provider.pages              JSON to serve by path, such as "/props"
    provider.requests           a `Received` for each request (see received.py)
    provider.violations         breaches of a protocol's rules, each answered with a 400
    provider.wait_for(n)        blocks until n requests have come, and returns the nth
    provider.reset()            back to all the defaults

`python -m tests.provider --help` runs it as a process, for benchmarks.
"""

from .received import Message, Received
from .server import Provider
from .steps import (
    call,
    calls,
    cut,
    fail,
    no_tools,
    overflow,
    raw_call,
    say,
    stall,
    unfinished,
)

__all__ = [
    "Message",
    "Provider",
    "Received",
    "call",
    "calls",
    "cut",
    "fail",
    "no_tools",
    "overflow",
    "raw_call",
    "say",
    "stall",
    "unfinished",
]
