"""1,000 tasks under random faults. It fails at the first broken promise, and keeps that installation."""

import shutil
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from support.simulation import Simulation
from support.world import open_world, scratch_home

SEEDS, TASKS = range(20), 50


def simulate(seed):
    root = Path(tempfile.mkdtemp(prefix=f"army-simulation-{seed}-"))
    with scratch_home(root), open_world(root, "github") as world:
        simulation = Simulation(world, seed)
        endings = simulation.run(TASKS)
    shutil.rmtree(root)
    print(f"seed {seed}: {dict(endings)}", flush=True)
    return endings, simulation.faults


def measure():
    with ProcessPoolExecutor() as pool:
        endings, faults = (sum(each, Counter()) for each in zip(*pool.map(simulate, SEEDS), strict=True))
    listed = [", ".join(f"{count} {name}" for name, count in each.most_common()) for each in (endings, faults)]
    return [(f"{endings.total()} tasks; faults: {listed[1]}", f"{listed[0]}; no promise broken", "no promise broken")]
