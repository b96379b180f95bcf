"""A real commit's tests: whether they make a task, and whether another change passes them."""

from collections.abc import Callable

from army.config.schema import Project
from army.core.checks import Proof
from army.evals.history import tests_among
from army.evals.values import Drop, PastTask
from army.git.run import run_git
from army.git.trees import NO_FILE, differences, edited_tree
from army.workspace import proof
from army.workspace.measure import Measurement
from army.workspace.mirror import Mirror


def qualify(before: Callable[[], Measurement], after: Callable[[], Measurement]) -> Drop | tuple[str, ...] | None:
    """Run the commit's tests twice on its parent and twice on itself. Gives why that is no task, or `must_pass`."""
    fixed: set[str] | None = None
    kept: set[str] | None = None
    for is_repeat in (False, True):
        if not (old := before()).is_set_up:
            return "setup_failed"
        if old.test.outcome == "pass" and not old.red_tests:
            return "flaky" if is_repeat else "passes_before"
        if not (new := after()).is_set_up:
            return "setup_failed"
        if not new.report or new.test.exit_code is None:
            if new.test.outcome != "pass" or fixed:
                return "flaky" if is_repeat else "fails_after"
            continue
        passed, was = new.report.named("passed"), old.report.tests if old.report else {}
        now_fixed = {name for name in passed if was.get(name) not in ("passed", "skipped")}
        now_kept = {name for name in passed if was.get(name) == "passed"}
        fixed = now_fixed if fixed is None else fixed & now_fixed
        kept = now_kept if kept is None else kept & now_kept
        if not fixed:
            return "flaky" if is_repeat else "fails_after" if new.red_tests - old.red_tests else "passes_before"
    return tuple(sorted(fixed | (kept or set()))) if fixed else None


def failures(task: PastTask, found: Measurement) -> list[str]:
    """What had to pass and did not. A test that was skipped or is gone did not."""
    if task.must_pass is None or not found.report:
        is_proven = task.must_pass is None and found.test.outcome == "pass"
        return [] if is_proven else [found.test.command or "test"]
    return sorted(set(task.must_pass) - found.report.named("passed"))


def laid_over(task: PastTask, sha: str, project: Project, own: Mirror, real: Mirror) -> str:
    """A private commit in `own`: the change `sha` with the real commit's tests, and with none of its own.

    A change to how tests are run is undone too, unless the real commit made one in that file.
    """
    made, wanted = differences(own.path, task.parent, sha), differences(real.path, task.parent, task.commit)
    own_settings = proof.describe(Proof(), own, project, task.parent, sha, made).test_config_files
    real_settings = proof.describe(Proof(), real, project, task.parent, task.commit, wanted).test_config_files
    undone = {*tests_among(made, project), *(set(own_settings) - set(real_settings))} & made.keys()
    tests = {path: (change.mode, change.id) for path, change in tests_among(wanted, project).items()}
    # Only these files come over, since the change's code is about to run beside them.
    blobs = "".join(f"{blob}\n" for mode, blob in tests.values() if mode not in NO_FILE).encode()
    run_git(own.path, "unpack-objects", "-q", stdin=run_git(real.path, "pack-objects", "--stdout", stdin=blobs).stdout)
    entries = {path: (made[path].old_mode, made[path].old_id) for path in undone} | tests
    return own.private_commit(edited_tree(own.path, sha, entries), sha)
