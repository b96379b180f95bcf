"""Every test runs in a scratch home, with none of this machine's credentials."""

import os
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.cast import Cast
from support.github import GitHub
from support.world import World

from army.demo.model import ScriptedModel

KEPT = ("PATH", "LANG", "TMPDIR", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "PYTEST_", "PYENV_ROOT")


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if not name.startswith(KEPT)]:
        monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Operator\nemail = operator@example.com\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("HOME", str(home))
    # Nothing listens there, so a test that forgets its stand-in fails instead of reaching a real service.
    for address in ("GITHUB_API_URL", "ANTHROPIC_BASE_URL", "FEISHU_DOMAIN"):
        monkeypatch.setenv(address, "http://127.0.0.1:9")
    return home


@pytest.fixture(scope="session")
def claude_binary():
    return Path(find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"


@pytest.fixture
def make_world(tmp_path, monkeypatch, claude_binary):
    """`real` runs the claude binary against the scripted model. Otherwise the cast stands in for the whole process."""
    with ExitStack() as stack:

        def make(forge="local", *, real=False, **options):
            hub, cast = None, Cast()
            if forge == "github":
                hub = stack.enter_context(GitHub(tmp_path / "github"))
                set_environment(monkeypatch, hub.env)
            world = World(tmp_path, cast, hub, **options)
            if real:
                world.model = stack.enter_context(ScriptedModel(cast.script))
                set_environment(monkeypatch, world.model.env | {"CLAUDE_CODE_MAX_RETRIES": "0"})
                world.configure(claude=str(claude_binary))
            else:
                monkeypatch.setattr("army.agents.claude.run_agent", cast.run_agent)
            return world

        yield make


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.fixture
def github_world(make_world):
    return make_world("github")


@pytest.fixture(params=["local", "github"])
def any_world(make_world, request):
    return make_world(request.param)


def set_environment(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
