"""Every test runs in a scratch home, with none of this machine's credentials."""

from contextlib import ExitStack
from unittest.mock import patch

import pytest
from support.world import CLAUDE, open_world, scratch_home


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
