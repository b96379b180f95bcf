"""A new task's checkout in a large repository."""

import itertools

from support.repos import write

from benchmarks.rig import medians, new_world

FILES = {f"part{number // 100}/file{number}.py": f"value = {number}\n" * 20 for number in range(50_000)}


def measure():
    with new_world() as world:
        world.git("config", "gc.auto", "0")  # Or it would start in the background, and race this one.
        write(world.path, FILES)
        for command in (["add", "-A"], ["commit", "-qm", "Grow"], ["gc", "--quiet"]):
            world.git(*command)
        site, head, names = world.army.project("shop"), world.head(), map(str, itertools.count())
        site.mirror.fetch(head)
        army, git = medians(
            7,
            lambda: site.workspace.create(next(names), head, branch="army/issue-1"),
            lambda: world.git("worktree", "add", "--quiet", "--detach", world.path.with_name(next(names))),
        )
    result = f"{army / git:.2f}x ({army:.1f} s, {git:.1f} s)"
    return [("A checkout of 50,000 files, against `git worktree add`", result, "at most 1x")]
