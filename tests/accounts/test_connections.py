"""What one connection can make the server hold."""

import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from tests.requirements import require
from tests.server import free_port

MEGABYTE = 1024 * 1024


def upload(megabytes, after_each=lambda: None):
    yield b'--x\r\nContent-Disposition: form-data; name="file"; filename="big.json"\r\n\r\n'
    for _ in range(megabytes):
        yield b"?" * MEGABYTE
        after_each()
    yield b"\r\n--x--\r\n"


@pytest.fixture
def watched(server):
    require(Path("/proc/self/clear_refs").exists(), "This reads Linux's /proc.")
    server.send(server.new_session(), "Load all that loads late")
    return Watched(server.process.pid)


class Watched:
    """How much a process's memory and temporary files have grown, at their largest."""

    def __init__(self, pid):
        self.folder = Path("/proc", str(pid))
        (self.folder / "clear_refs").write_text("5")  # resets the peak
        self.start, self.on_disk = psutil.Process(pid).memory_info().rss, 0

    def look_at_files(self):
        with suppress(FileNotFoundError):
            files = (f for f in (self.folder / "fd").iterdir() if "deleted" in str(f.readlink()))
            self.on_disk = max(self.on_disk, sum(file.stat().st_size for file in files))

    @property
    def in_memory(self):
        peak = (self.folder / "status").read_text().partition("VmHWM:")[2].split()[0]
        return int(peak) * 1024 - self.start


@pytest.mark.parametrize("declared", [{}, {"Content-Length": str(100 * MEGABYTE + 82)}], ids=len)
def test_a_strangers_body_is_kept_neither_in_memory_nor_on_disk(server, watched, declared):
    headers = {"Content-Type": "multipart/form-data; boundary=x", "Authorization": "Bearer wrong"}
    body = upload(100, watched.look_at_files)
    answer = httpx.post(f"{server.url}/api/import", content=body, headers=headers | declared)
    assert answer.status_code == 401
    assert "Sign in" in answer.json()["detail"]
    assert watched.on_disk < MEGABYTE
    assert watched.in_memory < 30 * MEGABYTE


def test_a_users_upload_goes_through_the_disk_and_not_through_memory(server, watched):
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    headers["Content-Length"] = str(100 * MEGABYTE + 82)
    answer = server.api.post("/import", content=upload(100, watched.look_at_files), headers=headers)
    assert answer.status_code == 422
    assert watched.on_disk > 50 * MEGABYTE
    assert watched.in_memory < 50 * MEGABYTE


@pytest.mark.parametrize("size", [65_000, 66_000, 1_500_000])
def test_a_long_message_arrives_whole(server, size):
    session, text = server.new_session(), "".join(f"{n:09} " for n in range(size // 10))
    server.send(session, text)
    assert server.events(session, "user")[0]["text"] == text


ENDLESS_TALKER = """
import asyncio, sys, django
django.setup()
from rollover_site import server
server.STALL_SECONDS = 0.5

async def app(scope, receive, send):
    await receive()
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        message = {"type": "http.response.body", "body": b"x" * 100_000, "more_body": True}
    else:
        await send({"type": "websocket.accept"})
        message = {"type": "websocket.send", "text": "x" * 100_000}
    gone, sent = asyncio.ensure_future(receive()), 0
    while not gone.done() and sent < 100_000_000:
        await send(message)
        await asyncio.sleep(0)
        sent += 100_000
    print(sent, flush=True)

endpoint = f"tcp:{sys.argv[1]}:interface=127.0.0.1"
server.Server(app, [endpoint], ready_callable=lambda: print(flush=True)).run()
"""
UPGRADE = (
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)


def test_a_viewer_that_stops_reading_holds_the_app_back_and_is_then_dropped():
    port = free_port()
    command = [sys.executable, "-c", ENDLESS_TALKER, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as talker:
        try:
            talker.stdout.readline()
            for headers in ("", UPGRADE):
                with socket.create_connection(("127.0.0.1", port)) as viewer:
                    viewer.sendall(f"GET / HTTP/1.1\r\nHost: here\r\n{headers}\r\n".encode())
                    # No more than the system's own buffers take.
                    assert 0 < int(talker.stdout.readline()) < 20 * MEGABYTE
        finally:
            talker.kill()
