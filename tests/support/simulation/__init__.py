"""Many tasks on GitHub and Feishu under random faults, and the promises that must hold through them.

`run` ticks, `agents` and `person` play their parts, `outages` are the failures that last, and `promises` judges.
The seed fixes the dice. Threads decide who rolls next, so a failure keeps the installation rather than replaying.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path


def simulate(root, seed, tasks):
    """How the tasks ended, and the faults that they met. It runs in a namespace, where it can mount its own disks."""
    command = ["unshare", "-Urm", sys.executable, "-m", __name__, root, str(seed), str(tasks)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, f"Seed {seed} failed. Its ledger and chat are in {root}.\n{done.stderr[-4000:]}"
    return tuple(map(Counter, json.loads(done.stdout)))
