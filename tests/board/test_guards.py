import re
import signal
import socket
import subprocess

import psutil
import pytest
import requests
from support.world import BIN

from army.switch import pause_reason


def test_the_secret_moves_from_the_link_into_a_cookie(board):
    entry = requests.get(board.url.replace("/?", "/board?project=shop&"), allow_redirects=False)

    assert (entry.status_code, entry.headers["location"]) == (303, f"{board.origin}/board?project=shop")
    assert "HttpOnly; SameSite=Lax" in entry.headers["set-cookie"]
    assert board.url.partition("key=")[2] not in board.html("/")


@pytest.mark.parametrize("cookie", [None, "guess"])
def test_nothing_is_read_or_written_without_the_secret(world, board, cookie):
    world.open_issue()
    cookies = {f"army_board_{board.port}": cookie} if cookie else {}

    for path in ("/", "/?key=", "/?key=猜", "/tasks/shop/1", "/events", "/static/base.css", "/search?q=refunds"):
        refusal = requests.get(board.origin + path, cookies=cookies)
        assert (refusal.status_code, "army board" in refusal.text, "refunds" in refusal.text) == (401, True, False)
    assert requests.post(f"{board.origin}/pause", cookies=cookies, headers={"origin": board.origin}).status_code == 401
    assert not pause_reason()


def test_only_the_exact_host_is_served(board):
    for host in (f"localhost:{board.port}", "127.0.0.1", f"127.0.0.1:{board.port}.example.test"):
        assert requests.get(board.url, headers={"host": host}, allow_redirects=False).status_code == 403


def test_a_write_needs_the_exact_origin_and_no_other_origin_is_answered(board):
    for origin in ("null", "http://127.0.0.1:1", f"https://127.0.0.1:{board.port}", f"{board.origin}0"):
        for method in ("GET", "POST", "OPTIONS"):
            refusal = board.client.request(method, f"{board.origin}/pause", headers={"origin": origin})
            assert refusal.status_code == 403
            assert not [name for name in refusal.headers if name.lower().startswith("access-control-")]
    assert board.client.post(f"{board.origin}/pause").status_code == 403
    assert board.get("/pause").status_code == 404
    assert not pause_reason()

    assert board.post("/pause").ok
    assert pause_reason()


def test_every_answer_forbids_framing_and_anything_inline_or_foreign(board):
    for response in (board.get("/"), board.get("/nowhere"), board.get("/static/main.js"), requests.get(board.origin)):
        policy = dict(rule.split(maxsplit=1) for rule in response.headers["content-security-policy"].split("; "))
        assert set(policy.values()) == {"'self'", "'none'"}
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert response.headers["x-frame-options"] == "DENY"


@pytest.mark.parametrize("sent", [bytes, lambda body: iter([body[:100], body[100:]])], ids=["whole", "chunked"])
def test_a_body_may_have_256_kb(board, sent):
    def pause(size):
        return board.client.post(f"{board.origin}/pause", sent(b"x" * size), headers={"origin": board.origin})

    assert (pause(256 * 1024 + 1).status_code, pause_reason()) == (413, None)
    assert pause(256 * 1024).ok


def test_after_a_restart_the_old_link_is_dead_and_the_old_cookie_is_exchanged_once(world, board):
    link, cookies = board.url, board.client.cookies.get_dict()
    board.stop()
    board.start()

    assert requests.get(link).status_code == 401
    assert [board.get("/").status_code for _ in range(2)] == [200, 200]
    assert requests.get(board.origin, cookies=cookies).status_code == 401
    assert board.url.partition("key=")[2] not in (world.home.run / f"board-{board.port}").read_text()


def test_opening_the_new_link_voids_the_old_cookie(board):
    board.stop()
    board.start()

    assert requests.get(board.url).ok
    assert board.get("/").status_code == 401


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_its_link_listens_on_loopback_and_stops_with_a_page_open(ending):
    command = [BIN / "army", "board", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            link, client = server.stdout.readline().strip(), requests.Session()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?key=[\w-]{43}", link)
            assert "army init" in client.get(link).text
            sockets = psutil.Process(server.pid).net_connections()
            assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
            with client.get(link.partition("?")[0] + "events", stream=True):
                server.send_signal(ending)
                assert server.wait(60) in (0, -signal.SIGTERM)
            assert "Traceback" not in server.stderr.read()
        finally:
            server.kill()


@pytest.mark.slow
def test_a_busy_port_is_an_error(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = world.command("army", "board", "--port", port)

    assert (done.returncode, done.stdout) == (1, "")
    assert f"Port {port} is in use" in done.stderr
    assert "--port" in done.stderr
