"""`bin/dev bench [NAME...]`. Each module's `measure()` returns rows of what, result and target."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # For the stand-ins.
