"""The released code itself, from this repository's history, hands over to today's on GitHub."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from support.cast import ask
from support.feishu import Feishu
from support.feishu.bridge import InProcess

RELEASE = "2ad8683"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Its files."""
    root = tmp_path_factory.mktemp("released")
    archive = ["git", "-C", Path(__file__).parents[2], "archive", "-o", root / "tree.tar", RELEASE]
    if subprocess.run(archive, capture_output=True).returncode:
        pytest.skip(f"This copy has no history back to {RELEASE}.")
    with tarfile.open(root / "tree.tar") as tar:
        tar.extractall(root, filter="data")
    return root


def test_every_released_command_is_there_and_takes_what_the_released_units_give_it(released):
    scripts = {script.name: script for script in entry_points(group="console_scripts")}
    assert tomllib.loads((released / "pyproject.toml").read_text())["project"]["scripts"].keys() <= scripts.keys()

    units = "".join(unit.read_text() for unit in (released / "systemd").iterdir())
    lines = [shlex.split(line) for line in re.findall("^ExecStart=(.*)", units, re.MULTILINE)]
    assert len(lines) == 6
    for program, *arguments in lines:
        scripts[Path(program).name].load().make_context(program, arguments)


@pytest.mark.slow
def test_tasks_that_it_left_on_github_go_on_and_nothing_is_said_or_paid_for_twice(released, make_world):
    def old(*args):
        start = [sys.executable, "-c", "from army.cli.main import army; army()", *args]
        return subprocess.check_output(start, env=os.environ | {"PYTHONPATH": str(released / "src")})

    def written():
        return [[comment.id for comment in issue.comments] for issue in world.repo.issues.values()]

    world = make_world("github", real=True)
    world.pm.will(ask("Which total?"))
    world.configure(concurrency=1)
    asking, waiting = world.open_issue(), world.open_issue()
    with Feishu() as feishu:
        os.environ.update(feishu.env)
        old("dispatch", "--live")
        assert not world.lines("finished")  # Today's code would have written that line.
        said, comments = json.loads(old("status", "--json")), written()
        feishu.an_hour_passes()

        world.tick()

        assert [{key: world.status(row["issue"])[key] for key in row} for row in said] == said
        assert (written(), [card.title for card in feishu.messages]) == (
            comments,
            [f"shop#{asking} needs your answer", f"Merge shop#{waiting} into main?"],
        )
        bridge, card = InProcess(feishu), feishu.messages[1].first
        assert feishu.tap(card, "merge")["type"] == "success"
        bridge.close()

    assert (world.state(waiting), world.pm.runs, world.worker.runs, world.auditor.runs) == ("done", 2, 1, 1)
