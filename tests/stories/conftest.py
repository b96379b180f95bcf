import os

import pytest
from support.feishu import Feishu
from support.fixtures import run  # noqa: F401

from army.pipeline import outbox


@pytest.fixture
def chat(user_home):
    with Feishu() as feishu:
        os.environ.update(feishu.env)
        yield feishu
        outbox.flush()
