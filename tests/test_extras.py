"""The command for a missing extra, asked of a Python whose environment looks as each installer leaves it."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import army
from army.core.errors import ConfigError
from army.demo.stage import staged

WHEEL = {"url": "file:///srv/my%20wheels/army-0.2.0-py3-none-any.whl", "archive_info": {}}
GIT = {"url": "https://example.com/army.git", "vcs_info": {"vcs": "git", "commit_id": "a" * 40}}
TAG = GIT | {"vcs_info": GIT["vcs_info"] | {"requested_revision": "v2"}}
CHECKOUT = {"url": "file:///srv/army", "dir_info": {"editable": True}}

CASES = {
    "pip, from a wheel": (
        WHEEL,
        ["SITE/pip.py"],
        "PYTHON -m pip install '/srv/my wheels/army-0.2.0-py3-none-any.whl[slack]'",
    ),
    "pip, from a local git URL": (
        GIT | {"url": "file:///srv/army.git"},
        ["SITE/pip.py"],
        "PYTHON -m pip install 'army[slack] @ git+file://localhost/srv/army.git'",
    ),
    "the checkout": (CHECKOUT, ["SITE/pip.py"], "PYTHON -m pip install --editable '/srv/army[slack]'"),
    "pipx, from git": (
        GIT,
        ["pipx_metadata.json", "SITE/pip.py"],
        "pipx install --force 'army[slack] @ git+https://example.com/army.git'",
    ),
    "uv tool keeps the tag, and the extra that is there": (
        TAG,
        ["uv-receipt.toml", "SITE/claude_agent_sdk.py"],
        "uv tool install 'army[demo,slack] @ git+https://example.com/army.git@v2'",
    ),
    "a venv without pip, from a wheel's URL": (
        {"url": "https://example.com/army.whl", "archive_info": {}},
        [],
        "uv pip install --python PYTHON 'army[slack] @ https://example.com/army.whl'",
    ),
    "no recorded source": (None, ["SITE/pip.py"], "PYTHON -m pip install 'PATH_OF_THE_WHEEL[slack]'"),
}


@pytest.mark.parametrize(("source", "files", "command"), CASES.values(), ids=CASES)
def test_the_command_fits_the_installation(tmp_path, source, files, command):
    venv.create(tmp_path, symlinks=True)
    site, python = Path(sysconfig.get_path("purelib", vars={"base": tmp_path})), tmp_path / "bin/python"
    (site / "army").symlink_to(Path(army.__file__).parent)
    (info := site / "army-0.2.0.dist-info").mkdir()
    if source:
        (info / "direct_url.json").write_text(json.dumps(source))
    for name in files:
        (tmp_path / name.replace("SITE", str(site))).touch()

    ask = "from army.config.extras import install_command; print(install_command('slack'))"
    said = subprocess.check_output([python, "-I", "-c", ask], text=True)

    assert said.strip() == command.replace("PYTHON", str(python))


def test_the_demo_without_claude_names_its_extra(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)

    with pytest.raises(ConfigError) as caught, staged(None, live=False, sandbox=False, delay=0):
        pass

    assert f"{sys.executable} -m pip install --editable" in caught.value.next
    assert "[demo]'" in caught.value.next
