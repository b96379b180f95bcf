"""The real bridge process, with the real SDK."""

import os

import pytest
from support.cast import BUG, FIX
from support.feishu import APPROVER, Proxy
from support.feishu.bridge import bridge_process, connected
from support.feishu.proxy import own_certificate
from support.world import eventually


@pytest.mark.slow
def test_from_card_to_tap_to_merge_through_a_proxy_and_a_dropped_connection(world, feishu, tmp_path):
    log = tmp_path / "bridge.log"
    issue = world.ready()
    (card,) = feishu.messages
    value = card.value("merge")
    feishu.use_tls(own_certificate(bundle := tmp_path / "proxy.pem"))
    # Nothing listens on these two ports: only the proxy knows where they lead.
    feishu.socket.origin = "wss://127.0.0.1:7"
    routes = {"127.0.0.1:9": int(feishu.url.rpartition(":")[2]), "127.0.0.1:7": feishu.socket.port}
    env = {"FEISHU_DOMAIN": "http://127.0.0.1:9", "REQUESTS_CA_BUNDLE": str(bundle)}
    with Proxy(routes) as proxy, bridge_process(log, HTTP_PROXY=proxy.url, HTTPS_PROXY=proxy.url, **env) as bridge:
        connected(feishu, bridge)
        second = world.command("feishu-bridge")
        assert (second.returncode, "Another bridge" in second.stderr) == (1, True)

        assert "ou_stranger" in feishu.tap(card, "merge", by="ou_stranger")["content"]
        message = feishu.write("状态", pieces=3)
        assert "shop#1 · awaiting-approval" in eventually(lambda: feishu.replies(message))[0].text
        assert world.read("main", "totals.py") == BUG

        feishu.socket.drop()
        connected(feishu, bridge, times=2)
        assert feishu.tap(card, "merge")["type"] != "error"
        assert feishu.tap(card, "merge", value=value)["type"] != "success"
        eventually(lambda: "Merged into main" in card.title)

        bridge.terminate()
        assert bridge.wait(60) == 0
    assert (world.state(issue), world.read("main", "totals.py"), len(world.lines("approved"))) == ("done", FIX, 1)
    assert ("CONNECT", "127.0.0.1:7") in proxy.asked
    assert "Connected to Feishu" in log.read_text()
    assert "secret" not in log.read_text()


@pytest.mark.slow
def test_a_bare_bridge_starts_and_exits_when_the_sdk_stops_retrying(world, feishu, tmp_path):
    del os.environ["FEISHU_CHAT_ID"], os.environ["FEISHU_APPROVERS"]
    with bridge_process(log := tmp_path / "bridge.log", "--give-up", "8") as bridge:
        connected(feishu, bridge)
        message = feishu.write("hello")
        assert APPROVER in eventually(lambda: feishu.replies(message))[0].text

        feishu.discovery_code = 1000040350
        feishu.socket.drop()

        assert bridge.wait(120) == 1
    assert "no connection to Feishu for 8 s" in log.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "said"), [("hangs", "no connection to Feishu"), ("refuses", "set FEISHU_DOMAIN")])
def test_a_bridge_that_never_connects_exits_and_says_why(world, feishu, tmp_path, fault, said):
    feishu.discovery_code = 1000040351
    if fault == "hangs":
        feishu.answering.clear()
    with bridge_process(log := tmp_path / "bridge.log", "--give-up", "0.5" if fault == "hangs" else "300") as bridge:
        assert bridge.wait(180) == 1
    assert said in log.read_text()
    assert "Traceback" not in log.read_text()
