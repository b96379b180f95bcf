"""The merge queue: how many checks a burst of approvals takes, and what running them side by side gains."""

from support.cast import deliver, issue_of

from benchmarks.rig import INSTALLED, command, new_world, seconds

SUITE_SECONDS = 5


def land(tasks, concurrency):
    """The seconds from the approvals to the last merge, and how often the tests ran meanwhile."""
    with new_world() as world:
        log = world.path.with_name("runs")
        test = f'[ ! -e "$LOG" ] || {{ echo >> "$LOG"; sleep {SUITE_SECONDS}; }}'
        world.configure(sandbox=False, concurrency=concurrency, project={"test": test, "env": {"LOG": str(log)}})
        world.worker.usually = lambda prompt: deliver({f"task-{issue_of(prompt)}": "x"})
        issues = [world.open_issue() for _ in range(tasks)]
        world.tick()
        for issue in issues:
            world.record_approval(issue)
        log.touch()
        elapsed = seconds(command(INSTALLED / "army-dispatch", "--live"))
        assert {world.state(issue) for issue in issues} == {"done"}
        return elapsed, log.read_text().count("\n")


def measure():
    (_, six), (one, _), (four, twenty) = land(6, 4), land(20, 1), land(20, 4)
    return [
        ("Merge checks for 6 and for 20 approvals at once", f"{six}, {twenty}", "at most 5, 19"),
        (
            f"20 approvals land at `concurrency: 4` against 1, with a suite that waits {SUITE_SECONDS} s",
            f"{one / four:.1f}x sooner ({four:.0f} s, {one:.0f} s)",
            "at least 3x",
        ),
    ]
