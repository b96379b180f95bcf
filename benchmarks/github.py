"""Requests to GitHub, as the stand-in counts them. A 304 is a request, and costs no quota."""

from support.cast import SHOP, deliver, issue_of, split
from support.github import WRITER, Job

from army.core.forge_types import Ref
from army.pipeline import status
from benchmarks.rig import INSTALLED, command, new_world

REPOSITORIES = 100
WAITING = 50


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
    return counted(world)


def plan_to_merge():
    with new_world("github", real=True) as world:
        world.worker.usually = lambda prompt: deliver({f"part-{issue_of(prompt)}": ""})
        world.pm.will(split("schema", ("reader", 1), ("writer", 1), ("command", 2, 3), ("manual", 4)))
        plan = world.open_issue()
        for _ in ("the plan", "its merge"):
            command(INSTALLED / "army-dispatch", "--live")()
            sha = status.last_view(world.army, Ref("shop", plan)).sha
            command(INSTALLED / "army", "approve", "shop", str(plan), "--sha", sha)()
        assert world.repo.pulls[-1].merge_sha
        return counted(world)


def quiet_tick():
    """On a protected branch with CI. The tasks wait for leave to start, for an approval, or for a required review."""
    with new_world("github") as world:
        world.hub.check_replies = False
        world.configure(limits={"day_runs": 1000, "day_usd": 1000})
        world.repo.ci, world.repo.required_reviews = lambda *_: [Job()], 1
        for number in range(WAITING):
            world.open_issue(labels=["auto-eligible", *["red-line"] * (number % 2)])
        world.tick()
        for pull in world.repo.pulls[::2]:
            world.repo.comment(pull.number, f"/army approve {world.head(pull.branch)}", by=WRITER)
        world.hub.settle(world.tick)
        world.hub.requests.clear()
        command(INSTALLED / "army-dispatch", "--live")()
        assert (len(world.repo.pulls), world.lines("ended")) == (WAITING // 2, []) and world.lines("approved")
        return counted(world)


def counted(world):
    return f"{len(world.hub.requests)} ({world.hub.quota_used} of them cost quota)"


def measure():
    with new_world("github", real=True) as world:
        world.repo.ci = lambda *_: [Job()]
        world.worker.will(deliver(), deliver({"NEWS": "More\n"}))
        first, second = label_to_merge(world), label_to_merge(world)
    return [
        (f"Idle tick over {REPOSITORIES} repositories", idle_tick(), "no run, no quota, at most 100 requests"),
        (f"Requests of a quiet tick with {WAITING} tasks waiting", quiet_tick(), "at most 10, and no quota"),
        ("GitHub requests from label to merge, with CI", second, "at most 50"),
        ("The same for a repository's first issue, which also creates labels", first, "at most 50"),
        ("The same for a plan of five parts", plan_to_merge(), "at most 250"),
    ]
