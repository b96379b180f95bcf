"""What must be the same on every machine, since jobs and results travel as pickles."""

import sys
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path

import army


@cache
def version() -> str:
    """With a digest of the code, because two checkouts at different commits have one version number."""
    code = sha256()
    for source in sorted(Path(army.__file__).parent.rglob("*.py")):
        code.update(source.read_bytes())
    python = "{}.{}".format(*sys.version_info)
    return f"army {metadata.version('army')} ({code.hexdigest()[:8]}), Python {python}, Dask {_dask()}"


def _dask() -> str:
    return next((each.version for each in metadata.distributions(name="distributed")), "not installed")
