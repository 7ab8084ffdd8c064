"""Behind nginx, with the configuration that docs/deploy.md gives."""

import re
import shutil
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.accounts.people import secret_in
from tests.requirements import require
from tests.server import TOKEN, Server
from tests.services import Service

from .viewers import Browser, read_until

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
MANUAL = Path(__file__).parents[2] / "docs" / "deploy.md"


class Proxy(Service):
    def __init__(self):
        super().__init__()
        self.url = f"https://127.0.0.1:{self.port}"
        self.command = [NGINX, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        certify = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
        )
        subprocess.run(certify.split(), cwd=self.folder, check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")

    def before(self, server):
        site = re.search(r"```nginx(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        site = re.sub(r"127.0.0.1:800\d", f"127.0.0.1:{server.port}", site)
        site = re.sub(r"/etc/ssl/rollover|/var/log/nginx", str(self.folder), site)
        site = site.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {} "
            f"http {{ access_log off; {folders} {site} }}"
        )
        return self

    def ping(self):
        httpx.get(f"{self.url}/healthz", verify=self.trust).raise_for_status()


def test_signing_in_sending_and_the_socket_work_through_the_proxy(provider, tmp_path):
    require(NGINX, "nginx is not installed.")
    proxy = Proxy()
    with (
        Server(tmp_path / "data", provider, ROLLOVER_URL=proxy.url) as server,
        proxy.before(server),
        Browser(proxy.url, verify=proxy.trust) as browser,
    ):
        assert all(cookie.secure for cookie in browser.as_owner().cookies.jar)
        made = browser.post("/api/sessions", json={}, headers=server.api.headers)
        session = made.json()["id"]
        with browser.socket(session, ssl=proxy.trust) as socket:
            long = f"Through the proxy{' and on' * 20_000}"
            assert browser.submit(f"/sessions/{session}/send/", text=long).is_success
            read_until(socket, "Through the proxy")
        with pytest.raises(InvalidStatus):
            browser.socket(session, ssl=proxy.trust, origin=proxy.url.replace("https", "http"))

        invited = browser.submit("/accounts/invitations/", **{"invitation-name": "A"})
        assert secret_in(invited).startswith(f"{proxy.url}/accounts/join/")
        assert server.api.get("/sessions").headers["Location"].startswith("https://")
        assert TOKEN not in (proxy.folder / "rollover.log").read_text()
        assert server.command("check", "--deploy", "--fail-level", "WARNING").returncode == 0
