"""Requests to GitHub, as the stand-in counts them. A 304 is a request, and costs no quota."""

from support.cast import SHOP, deliver

from benchmarks.rig import INSTALLED, command, new_world

REPOSITORIES = 100


def idle_tick():
    with new_world("github") as world:
        for number in range(1, REPOSITORIES):
            world.hub.create_repo(f"acme/shop{number}", SHOP)
            world.projects[f"shop{number}"] = {"repo": f"acme/shop{number}"}
        world.configure()
        tick = command(INSTALLED / "army-dispatch", "--live")
        tick()
        world.hub.requests.clear()
        tick()
        return f"{len(world.lines('started'))} runs, {world.hub.quota_used} quota, {len(world.hub.requests)} requests"


def label_to_merge(world):
    world.hub.requests.clear()
    issue = world.open_issue()
    command(INSTALLED / "army-dispatch", "--live")()
    command(INSTALLED / "army", "approve", "shop", str(issue), "--sha", world.head(f"army/issue-{issue}"))()
    assert world.repo.pulls[-1].merge_sha
    return f"{len(world.hub.requests)} ({world.hub.quota_used} of them cost quota)"


def measure():
    with new_world("github", real=True) as world:
        world.worker.will(deliver(), deliver({"NEWS": "More\n"}))
        first, second = label_to_merge(world), label_to_merge(world)
    return [
        (f"Idle tick over {REPOSITORIES} repositories", idle_tick(), "no run, no quota, at most 100 requests"),
        ("GitHub requests from label to merge", second, "at most 60"),
        ("The same for a repository's first issue, which also creates the labels", first, "at most 60"),
    ]
