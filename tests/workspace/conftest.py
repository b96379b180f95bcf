import pytest
from support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "商店 shop", {"app.txt": "one\ntwo\nthree\n", "lib/util.txt": "util\n"})
