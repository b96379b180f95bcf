"""Every test runs in a scratch home, with none of this machine's credentials."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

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
