"""1,000 tasks under random faults. Each seed is printed as it ends; one that fails keeps its ledger and its chat.

python -m benchmarks.simulation SEED...
"""

import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.simulation import simulate

SEEDS, TASKS = range(50), 20


def run(seed):
    root = Path(tempfile.mkdtemp(prefix=f"army-simulation-{seed}-"))
    try:
        endings, faults = simulate(root, seed, TASKS)
    except AssertionError as broken:
        print(broken, file=sys.stderr, flush=True)
        return None
    shutil.rmtree(root)
    print(f"seed {seed}: {listed(endings)}", file=sys.stderr, flush=True)
    return endings, faults


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def measure(seeds=SEEDS):
    with ThreadPoolExecutor(2 * os.cpu_count()) as pool:  # A seed spends half of its time waiting.
        results = dict(zip(seeds, pool.map(run, seeds), strict=True))
    if failed := [seed for seed, result in results.items() if not result]:
        sys.exit(f"These seeds failed: {failed}")
    endings, faults = (sum(each, Counter()) for each in zip(*results.values(), strict=True))
    held = "no promise broken, each failure told once, no run paid for twice"
    return [(f"{endings.total()} tasks; faults: {listed(faults)}", f"{listed(endings)}; {held}", held)]


if __name__ == "__main__":
    print(*measure(list(map(int, sys.argv[1:])))[0], sep="\n")
