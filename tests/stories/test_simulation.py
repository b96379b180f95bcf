"""The short simulation. `bin/dev bench simulation` runs 1,000 tasks."""

import pytest
from support.simulation import Simulation


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_under_random_faults_every_task_ends_and_every_promise_holds(github_world):
    simulation = Simulation(github_world, seed=1)
    endings = simulation.run(tasks=12)
    assert endings["done"] > 6
    assert simulation.faults["joined the queue"] > 0
    assert simulation.faults.total() - simulation.faults["joined the queue"] > 3
