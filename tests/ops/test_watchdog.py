"""`army-watchdog`. The API, the proxy and the monitor are servers on loopback."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from army.pipeline import holds
from army.switch import set_paused

NOWHERE = "http://127.0.0.1:9"


class Server(ThreadingHTTPServer):
    def __init__(self, status):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.requests, self.url = status, [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with Server(401) as server:
        os.environ.update(ANTHROPIC_BASE_URL=f"{server.url}/", ANTHROPIC_API_KEY="dummy-key-of-the-test")
        yield server


@pytest.fixture
def look(run):
    def once(code=0):
        found = json.loads(run("army-watchdog", "--json", code=code).stdout)
        assert found["healthy"] == (code == 0)
        return {each["name"]: each for each in found["findings"]}

    return once


def an_hour_passes(world):
    for path in (world.army.tick_file, *world.home.run.glob("watchdog/*")):
        if path.exists():
            os.utime(path, (path.stat().st_mtime - 3600,) * 2)


@pytest.mark.slow
def test_an_outage_is_told_once_and_so_is_its_end(world, look, api, chat):
    world.tick()
    assert look()["api"]["status"] == "ok"
    ((path, headers),) = api.requests
    assert (path, "dummy-key" in str(headers), chat.posts) == ("/v1/models", False, [])

    api.status = 503
    assert "HTTP 503" in look(1)["api"]["message"]
    look(1)
    assert ["is down" in str(post) for post in chat.posts] == [True]

    api.status = 401
    look()
    look()
    assert ["recovered" in str(post) for post in chat.posts] == [False, True]


def test_an_outage_that_holds_the_work_is_not_told_a_second_time(world, look):
    os.environ["FEISHU_WEBHOOK"] = NOWHERE
    holds.place(world.army, "api", "Connection refused")

    assert "refused" in look(1)["api"]["message"]
    assert world.lines("notice") == []


@pytest.mark.slow
def test_it_goes_through_the_proxy(world, look, api):
    os.environ.update(ANTHROPIC_BASE_URL=NOWHERE, HTTP_PROXY=api.url.replace("//", "//mei:hunter2222@"))

    found = look()

    assert api.requests[0][0] == f"{NOWHERE}/v1/models"
    assert "hunter2222" not in str(found)
    api.status = 407
    look(1)


def test_stopped_ticks_raise_an_alert_and_withhold_the_heartbeat(world, look, api, chat):
    with Server(200) as monitor:
        world.configure(heartbeat_url=f"{monitor.url}/ping/secret-id")
        world.tick()
        assert "secret-id" not in str(look())
        an_hour_passes(world)

        assert "They have stopped. The last was 1h ago." in look(1)["ticks"]["message"]
        with world.army.lock("dispatcher"):
            assert "hangs" in look(1)["ticks"]["message"]
        assert ([path for path, _ in monitor.requests], len(chat.posts)) == (["/ping/secret-id"], 1)

        world.tick()
        look()
        assert (len(monitor.requests), len(chat.posts)) == (2, 2)

        monitor.status = 404
        assert look()["heartbeat"]["status"] == "warn"


def test_a_first_look_sees_that_ticks_have_stopped(world, look, api):
    world.tick()
    an_hour_passes(world)
    assert "They have stopped" in look(1)["ticks"]["message"]


def test_ticks_that_never_began_are_missed_too(world, look, api):
    assert look()["ticks"]["status"] == "warn"
    an_hour_passes(world)
    assert "none yet" in look(1)["ticks"]["message"]


def test_no_tick_is_expected_during_a_pause_or_a_sleep(world, look, api, monkeypatch):
    world.tick()
    look()
    an_hour_passes(world)
    awake = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: awake() - 3600)  # It stood still for that hour.
    assert look()["ticks"]["status"] == "ok"

    an_hour_passes(world)
    look(1)
    set_paused(True)
    assert "paused" in look()["ticks"]["message"]
    set_paused(False)
    assert look()["ticks"]["status"] == "ok"


def test_a_broken_configuration_reaches_a_person(world, look, api, chat):
    world.home.registry.write_text("projects:\n  shop:\n    pth: /somewhere\n")

    look(1)

    (post,) = chat.posts
    assert "Did you mean `path`?" in str(post)
