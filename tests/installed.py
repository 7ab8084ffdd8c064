"""Try an installed `rollover` from outside the checkout: python -m tests.installed PATH"""

import os
import re
import sys
import tempfile
from pathlib import Path

import httpx

from tests.provider import Provider, call, say
from tests.server import Server


def main(program):
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        os.chdir(folder)
        server = Server(Path(folder, "data"), provider, program=program, PYTHONPATH=None)
        with server, httpx.Client(base_url=server.url, follow_redirects=True) as browser:
            provider.script(call("new_context", handoff="Say hello."), say("**Hello**"))
            session = server.new_session()
            assert server.send(session, "Roll over, then greet me")["meter"]["window"] == 2
            assert "Say hello." in provider.requests[-1].text

            browser.get(server.sign_in_url)
            page = browser.get(f"/sessions/{session}/", headers={"Accept-Language": "zh-CN"}).text
            assert 'data-testid="checkpoint"' in page
            assert "<strong>Hello</strong>" in page
            assert "窗口" in page
            assets = re.findall(r'"(/static/[^"]+)"', page + browser.get("/api/docs").text)
            assert assets
            for asset in assets:
                browser.get(asset).raise_for_status()
            assert server.command("verify").stdout == "2 requests checked\n"
    print("The installed app ran a turn with a rollover.")


if __name__ == "__main__":
    main(sys.argv[1])
