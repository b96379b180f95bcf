"""What army promises of an agent, whatever it runs in. Every test here runs on the real claude and the real codex."""

import pytest


@pytest.fixture(params=["claude", pytest.param("codex", marks=pytest.mark.slow)])
def agent(request, claude_binary, codex_binary):
    return request.getfixturevalue(request.param)
