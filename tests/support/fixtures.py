"""Fixtures for the commands that run beside the loop: doctor, watchdog and the reports."""

import json
import os
from importlib.metadata import entry_points

import pytest
from click.testing import CliRunner

from army.home import Home
from army.pipeline import outbox
from support.feishu import Feishu


@pytest.fixture
def run():
    """A console script, in this process."""

    def invoke(name, *args, code=0):
        (script,) = entry_points(group="console_scripts", name=name)
        result = CliRunner().invoke(script.load(), list(map(str, args)), prog_name=name, catch_exceptions=False)
        outbox.flush()
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def append():
    """Adds lines to the ledger as another program would."""

    def add(*lines):
        ledger = Home.from_env().ledger
        ledger.parent.mkdir(parents=True, exist_ok=True)
        with ledger.open("a", encoding="utf-8") as file:
            file.writelines(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)

    return add


@pytest.fixture
def chat():
    """What has reached the group's webhook."""
    with Feishu() as feishu:
        os.environ.update(feishu.webhook_env)
        yield feishu
