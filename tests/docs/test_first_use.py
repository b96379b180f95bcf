"""A newcomer pastes a page's commands into a terminal, and gets a merge. Only the model is scripted."""

import os

import pytest
from support.manual import TOP, blocks
from support.terminal import on_terminal
from support.world import CLAUDE, PYTHON, World

from army.demo import sample
from army.demo.model import ScriptedModel
from army.demo.script import demo_script


@pytest.mark.real
@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/getting-started.md", "README.md"])
def test_the_commands_end_in_a_merge(page, user_home, monkeypatch):
    World.make_repository(shop := user_home / "code/shop", sample.FILES)
    (user_home / "research/market").mkdir(parents=True)
    (user_home / "army").mkdir()
    (user_home / "army/projects.yaml").write_text("settings: {billing: api}\n")  # The scripted model has no login.
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if not line.startswith("bin/dev")]
    path = os.pathsep.join([str(CLAUDE.parent), os.path.dirname(PYTHON), os.defpath])
    monkeypatch.chdir(TOP)

    with (
        ScriptedModel(demo_script(0)) as model,
        on_terminal("/bin/bash", "-ec", "\n".join(lines), PATH=path, PAGER="cat", **model.env) as terminal,
    ):
        terminal.type("y")
        assert terminal.wait() == 0, terminal.text

    assert "Its tests fail without the fix" in terminal.text
    assert "divmod" in (shop / "tab.py").read_text()
