import pytest
from support.feishu import Feishu

from army.pipeline import notify


@pytest.fixture
def feishu(monkeypatch):
    monkeypatch.setattr("army.chat.feishu.api.RETRY_SECONDS", (0, 0))
    with Feishu() as feishu:
        for name, value in feishu.env.items():
            monkeypatch.setenv(name, value)
        yield feishu
        feishu.answering.set()
        notify.flush()
