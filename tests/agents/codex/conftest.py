import pytest


@pytest.fixture
def agent(codex):
    return codex
