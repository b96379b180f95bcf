"""The machines of a real cluster, on the board."""

import time

import pytest
from playwright.sync_api import expect
from support.cast import Act
from support.cluster import Cluster
from support.pages import words

from army.jobs.cluster import executor
from army.pipeline import holds


def test_without_a_cluster_there_are_no_machines_and_without_its_scheduler_the_board_says_so(world, board):
    world.open_issue()
    assert "Machines" not in words(board.html("/agents"))

    world.configure(cluster=True)

    assert "1 task has no machine · army cluster serve is not running" in words(board.html("/"))
    assert "Machines army cluster serve is not running" in words(board.html("/agents").partition('id="content"')[2])


@pytest.mark.slow
def test_machines_are_shown_live_with_their_jobs_their_holds_and_their_loss(
    make_world, serve, tab, tmp_path, monkeypatch
):
    monkeypatch.setattr(executor, "LEASE_SECONDS", 300)
    world = make_world(real=True)
    world.configure(cluster=True, project={"runs_on": ["gpu"]})
    world.pm.usually = lambda _: Act(hangs=True)
    world.open_issue()
    board = serve()
    with Cluster(tmp_path) as cluster:
        small = cluster.serve().join("small", "--slots", 1)
        tab.request.get(board.url)
        tab.goto(f"{board.origin}/agents")
        expect(tab.locator("#banners")).to_contain_text("1 task has no machine · Waits for a machine with the tag gpu")

        cluster.join("big", "--slots", 4, "--tag", "gpu")
        expect(tab.locator("#no-machine-1")).to_have_count(0)
        with world.dispatching(watch=True):
            expect(tab.locator("#machine-big")).to_have_text("big gpu PM shop#1 1 of 4 slots in use")
            expect(tab.locator("#jobs")).to_contain_text("big")

            holds.place(world.army, "disk", "Its disk is full.", until=time.time() + 600, node="small")
            expect(tab.locator("#machine-small")).to_have_text("small on hold Its disk is full. 0 of 1 slots in use")
            needs = words(board.html("/"))
            assert ("The machine small is held up" in needs, "Every project" in needs) == (True, False)

            small.kill()
            expect(tab.locator("#machine-small")).to_have_text("small lost")
