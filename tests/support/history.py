"""A shop with a history: two real fixes among commits that make no task."""

from dataclasses import dataclass

from support.cast import FIX, REGRESSION, deliver
from support.repos import run_git, write

ROUNDED = "def to_cents(price):\n    return round(price * 100)  # Floats are inexact.\n"
FIXES = {"Count refunds": {"totals.py": FIX}, "Keep prices exact": {"prices.py": ROUNDED}}


@dataclass
class History:
    refunds: str
    prices: str


def commit(world, message, files):
    write(world.path, files)
    run_git(world.path, "add", "-A")
    run_git(world.path, "commit", "-qm", message)
    return run_git(world.path, "rev-parse", "HEAD")


def real_fix(prompt):
    """The newest first, since a prompt also lists the subjects of earlier commits."""
    return deliver(next(files for title, files in reversed(FIXES.items()) if title in prompt))


def make_history(world):
    refunds = commit(world, "Count refunds", FIXES["Count refunds"] | {"tests/test_refunds.py": REGRESSION})
    commit(world, "Describe the shop", {"README.md": "A shop.\n"})
    commit(world, "Explain totals", {"totals.py": f"# Sums.\n{FIX}", "tests/test_empty.py": "import totals\n"})
    run_git(world.path, "checkout", "-qb", "prices")
    test = "from prices import to_cents\n\nassert to_cents(0.29) == 29  # inexact\n"
    commit(world, "Keep prices exact\n\nDepends on #7.", FIXES["Keep prices exact"] | {"tests/test_prices.py": test})
    run_git(world.path, "checkout", "-q", "main")
    run_git(world.path, "merge", "-q", "--no-ff", "prices")
    world.worker.usually = real_fix
    return History(refunds, world.head())
