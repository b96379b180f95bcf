"""Every test runs in a scratch home, with none of this machine's credentials."""

import gc
import inspect
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from support.world import CLAUDE, CODEX, open_world, scratch_home

REAL_FIXTURES = {"browser", "claude_binary", "codex_binary"}
STORIES = {"stories", "chat", "evals"}
"""The folders whose worlds take whole tasks through the loop."""


def pytest_configure(config):
    config.addinivalue_line("markers", "real: starts an agent's real binary or a browser")
    config.addinivalue_line("markers", "slow: takes long, so only `bin/dev test --all` runs it")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    """Marks `real` what starts a real program, and `slow` each case of a story after its first."""
    told = set()
    for item in items:
        fixtures = set(item.fixturenames)
        if "make_world" in fixtures and item.path.parent.name in STORIES:
            if item.function in told:
                item.add_marker(pytest.mark.slow)
            told.add(item.function)
        if REAL_FIXTURES & fixtures or ("make_world" in fixtures and "real=True" in inspect.getsource(item.function)):
            item.add_marker(pytest.mark.real)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every test module and SDK again.


@pytest.fixture(autouse=True)
def user_home(tmp_path):
    with scratch_home(tmp_path) as home:
        yield home


@pytest.fixture(autouse=True)
def folders_are_quiet():
    """Tests write a file and look at once. A person's files are older, so their snapshot seldom waits."""
    with patch("army.forge.local.folder.QUIET_SECONDS", 0):
        yield


@pytest.fixture(scope="session")
def claude_binary():
    return CLAUDE


@pytest.fixture(scope="session")
def codex_binary():
    return CODEX


@pytest.fixture
def make_world(tmp_path):
    with ExitStack() as stack:
        yield lambda *forge, **options: stack.enter_context(open_world(tmp_path, *forge, **options))


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.fixture
def github_world(make_world):
    return make_world("github")


@pytest.fixture(params=["local", "github"])
def any_world(make_world, request):
    return make_world(request.param)
