"""A GitHub with one repository, and army's forge for it."""

import pytest
from support.github import GitHub
from support.github.forges import new_forge


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with GitHub(tmp_path / "github") as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        yield hub


@pytest.fixture
def shop(hub):
    return hub.create_repo("acme/shop", {"app.py": "one\n"})


@pytest.fixture
def forge(shop):
    return new_forge()
