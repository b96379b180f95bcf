import os

import pytest
from support.feishu import Feishu
from support.feishu.bridge import InProcess
from support.slack import Slack
from support.slack.bridge import Listening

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
def slack(user_home, monkeypatch):
    monkeypatch.setattr("army.chat.slack.api.RETRY_SECONDS", (0, 0))
    with Slack() as slack:
        os.environ.update(slack.env)
        yield slack
        outbox.flush()


@pytest.fixture(params=["feishu", "slack"])
def chat(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def listen_to(monkeypatch):
    """Starts a chat's bridge, once the world is configured. A loaded machine must not turn a tap into a slow one."""
    monkeypatch.setattr("army.bridge.inbox.PATIENCE_SECONDS", 900)
    monkeypatch.setattr("army.bridge.replier.WAITS_SECONDS", (0, 0))
    started = []
    yield lambda chat: started.append((Listening if isinstance(chat, Slack) else InProcess)(chat)) or started[-1]
    for each in started:
        each.close()


@pytest.fixture
def start_bridge(feishu, listen_to):
    return lambda: listen_to(feishu)


@pytest.fixture
def bridge(world, start_bridge):
    return start_bridge()
