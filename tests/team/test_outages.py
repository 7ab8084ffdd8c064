"""Whatever dies, nothing acknowledged is lost and the session goes on."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from tests.chat import eventually
from tests.provider import say, stall

from .viewers import stream


def texts(server, session, kind):
    return [event["text"] for event in server.events(session, kind)]


def test_killing_the_server_that_runs_a_turn(pair, provider):
    running, other = pair
    session = running.new_session()
    provider.script(stall("Half a reply"), say("Answer two"), say("Answer three"))
    running.send(session, "One", wait=False)
    with stream(other, session) as events:
        events.until(lambda seen: seen.text == "Half a reply")
        running.send(session, "Two", wait=False)
        running.kill()
        events.until(lambda seen: any(event["kind"] == "pause" for event in seen.events))
        other.send(session, "Three")
        events.until_logged("Answer three")
    assert texts(other, session, "user") == ["One", "Two", "Three"]
    assert texts(other, session, "assistant") == ["Half a reply", "Answer two", "Answer three"]


def test_killing_the_server_that_only_took_a_message(pair, provider):
    running, other = pair
    session, go_on = running.new_session(), Event()
    provider.script(say("Answer one", hold=go_on), say("Answer two"))
    running.send(session, "One", wait=False)
    other.send(session, "Two", wait=False)
    other.kill()
    go_on.set()
    eventually(lambda: texts(running, session, "assistant") == ["Answer one", "Answer two"])


def test_restarting_redis(pair, provider, redis):
    running, other = pair
    session = running.new_session()
    provider.script(say("While it is down"))
    with stream(other, session) as events:
        redis.stop()
        try:
            running.send(session, "One")
            events.until_logged("While it is down")
            eventually(lambda: "Redis is not answering" in other.log.read_text())
        finally:
            redis.start()
    eventually(lambda: "Redis is answering again" in other.log.read_text())
    eventually(lambda: redis.subscribers() == [2])


def test_restarting_postgresql_in_the_middle_of_a_reply(pair, provider, postgresql):
    running, other = pair
    session, go_on = running.new_session(), Event()
    provider.script(say("The whole of answer one", hold=go_on), say("Answer two"))
    with ThreadPoolExecutor(16) as threads:  # Fills the pools with connections that will be dead.
        list(threads.map(lambda n: pair[n % 2].session(session), range(64)))
    running.send(session, "One", wait=False)
    other.send(session, "Two", wait=False)
    with stream(other, session) as events:
        events.until(lambda seen: seen.text)
        postgresql.stop()
        go_on.set()
        postgresql.start()
        events.until_logged("The whole of answer one").until_logged("Answer two")
    assert [server.send(session, "More")["reply"] for server in pair] == ["OK", "OK"]
    assert running.command("verify", session).stdout == "4 requests checked\n"
