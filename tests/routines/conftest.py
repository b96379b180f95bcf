import json
import os
from importlib.metadata import entry_points

import pytest
from click.testing import CliRunner
from support.feishu import Feishu

from army.home import Home
from army.pipeline import notify


@pytest.fixture
def run():
    """A console script, in this process."""

    def invoke(name, *args, code=0):
        (script,) = entry_points(group="console_scripts", name=name)
        result = CliRunner().invoke(script.load(), list(map(str, args)), prog_name=name, catch_exceptions=False)
        notify.flush()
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


@pytest.fixture
def systemd(tmp_path):
    """A `systemctl` and a `loginctl` that record their calls. One fails if `fails` lists a part of its arguments."""

    class Recorder:
        directory = tmp_path / "systemd-stand-in"

        def fails(self, *parts):
            (self.directory / "fails").write_text("".join(f"{part}\n" for part in parts))

        def lingers(self, answer):
            (self.directory / "loginctl").write_text(f"#!/bin/sh\necho Linger={answer}\n")

        @property
        def calls(self):
            return (self.directory / "calls").read_text().splitlines()

    recorder = Recorder()
    recorder.directory.mkdir()
    (recorder.directory / "systemctl").write_text(
        '#!/bin/sh\ncd "${0%/*}"\necho "$*" >> calls\n'
        'if echo "$*" | grep -qFf fails; then echo "Refused by the stand-in" >&2; exit 1; fi\n'
    )
    recorder.lingers("yes")
    recorder.fails("is-failed")
    for program in ("systemctl", "loginctl"):
        (recorder.directory / program).chmod(0o755)
    (tmp_path / "runtime").mkdir(mode=0o700)
    os.environ.update(PATH=f"{recorder.directory}:{os.environ['PATH']}", XDG_RUNTIME_DIR=str(tmp_path / "runtime"))
    return recorder
