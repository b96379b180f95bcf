import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def generate():
    """docs/generate.py, which is a script and not part of the package."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "docs/generate.py")))
