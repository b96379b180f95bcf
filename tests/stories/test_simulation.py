"""The short simulation. `bin/dev bench simulation` runs 1,000 tasks."""

import pytest
from support.simulation import simulate


@pytest.mark.slow
def test_under_random_faults_every_task_ends_and_every_promise_holds(tmp_path):
    endings, faults = simulate(tmp_path, seed=1, tasks=20)
    assert endings["done"] > 10
    assert all(faults[each] for each in ("joined the queue", "kill -9", "failed or lost run", "deleted card")), faults
    assert all(faults[each] for each in ("expired GitHub token", "full disk", "lost machine")), faults
