import os

import pytest
from support.feishu import Feishu
from support.feishu.bridge import InProcess

from army.pipeline import outbox


@pytest.fixture
def feishu(user_home, monkeypatch):
    monkeypatch.setattr("army.chat.feishu.api.RETRY_SECONDS", (0, 0))
    with Feishu() as feishu:
        os.environ.update(feishu.env)
        yield feishu
        feishu.answering.set()
        outbox.flush()


@pytest.fixture
def webhook(feishu):
    """Feishu with nothing but a webhook configured."""
    for name in feishu.env.keys() - {"FEISHU_DOMAIN"}:
        del os.environ[name]
    os.environ.update(feishu.webhook_env)
    return feishu


@pytest.fixture
def start_bridge(feishu, monkeypatch):
    """Call it once the world is configured. A loaded machine must not turn a tap into a slow one."""
    monkeypatch.setattr("army.bridge.inbox.PATIENCE_SECONDS", 900)
    monkeypatch.setattr("army.bridge.replier.WAITS_SECONDS", (0, 0))
    started = []
    yield lambda: started.append(InProcess(feishu)) or started[-1]
    for each in started:
        each.close()


@pytest.fixture
def bridge(world, start_bridge):
    return start_bridge()
