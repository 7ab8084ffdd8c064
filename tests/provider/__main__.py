"""Serve the scripted provider until interrupted. Its first line of output is its env, as JSON."""

import argparse
import json
import re
import signal

from . import Provider, say


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--window", type=int)
    parser.add_argument(
        "--rate", type=float, default=0, help="tokens a second, or a message's 'rate=N'"
    )
    parser.add_argument(
        "--tokens", type=int, default=20, help="in a reply, unless a message says 'tokens=N'"
    )
    options = parser.parse_args()

    def reply(request):
        provider.requests[:] = [request]  # A long run must not hold every request.
        asked = dict(re.findall(r"\b(tokens|rate)=(\d+)", request.messages[-1].text))
        words = ["word"] * int(asked.get("tokens", options.tokens))
        return say(" ".join(words), rate=float(asked.get("rate", options.rate)))

    with Provider(options.port) as provider:
        provider.window = provider.advertised_window = options.window
        provider.always(reply)
        print(json.dumps(provider.env), flush=True)
        signal.pause()


main()
