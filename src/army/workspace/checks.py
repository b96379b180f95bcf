"""Running a project's `setup` and `test` on exact commits, and finding out whose failure a red run is."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from army.core.jobs import CheckResult, Proof, ShouldStop
from army.git.run import merge_trees
from army.git.trees import ABSENT, Change, differences
from army.text.escape import for_terminal
from army.workspace import path_kinds, proof, runlog
from army.workspace.checkout import Workspace
from army.workspace.mirror import Mirror

Finding = tuple[Literal["fail", "pass", "no_tests", "unknown"], str]


def check_commit(
    workspace: Workspace, name: str, sha: str, target_head: str, log: Path, should_stop: ShouldStop
) -> tuple[CheckResult, Proof]:
    mirror = workspace.mirror
    mirror.fetch(sha, target_head)
    base = mirror.merge_base(target_head, sha)
    changes = differences(mirror.path, base, sha)
    job = _Job(workspace, name, log, should_stop)
    result = job.judge(sha, target_head)
    finding, detail = job.without_fix(result, base, sha, changes)
    described = proof.describe(mirror, workspace.project, base, sha, changes)
    return result, replace(described, without_fix=finding, without_fix_detail=detail)


def check_merge(
    workspace: Workspace, name: str, sha: str, target_head: str, log: Path, should_stop: ShouldStop
) -> CheckResult:
    mirror = workspace.mirror
    mirror.fetch(sha, target_head)
    tree, conflicts = merge_trees(mirror.path, target_head, sha)
    if conflicts := tuple(map(for_terminal, conflicts)):
        tail = runlog.append(log, f"It conflicts with {target_head[:7]} in: {', '.join(conflicts)}")
        return CheckResult(outcome="fail", conflicts=conflicts, log=str(log), tail=tail)
    return _Job(workspace, name, log, should_stop).judge(mirror.private_commit(tree, target_head, sha), target_head)


def revives_dropped_work(mirror: Mirror, sha: str, built_on: str, target_head: str) -> bool:
    """Whether the target was rewritten since `built_on`, so that merging would add more than what was reviewed."""
    if mirror.contains(target_head, built_on):
        return False
    merged, conflicts = merge_trees(mirror.path, target_head, sha)
    only_its_own, _ = merge_trees(mirror.path, mirror.private_commit(mirror.tree(target_head), built_on), sha)
    return not conflicts and merged != only_its_own


def check_base(workspace: Workspace, name: str, sha: str, log: Path, should_stop: ShouldStop) -> CheckResult:
    return _Job(workspace, name, log, should_stop).run(sha, log)


@dataclass(frozen=True)
class _Job:
    workspace: Workspace
    name: str
    log: Path
    should_stop: ShouldStop

    def run(self, sha: str, log: Path) -> CheckResult:
        """Always in a new clone: what a red run left behind must not make the next one green."""
        project = self.workspace.project
        if not (project.test or project.setup):
            return CheckResult(outcome="none")
        with self.workspace.create(self.name, sha) as checkout:
            setup = checkout.prepare(log, self.should_stop)
            if setup.outcome in ("fail", "unknown"):
                return setup
            if not project.test:
                return CheckResult(outcome="none", duration_s=setup.duration_s, log=setup.log)
            result = checkout.run(project.test, log, self.should_stop, network=project.test_network)
        if result.outcome == "pass":
            mark = self._green_mark(sha)
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        return result

    def judge(self, sha: str, target_head: str) -> CheckResult:
        first = self.run(sha, self.log)
        if first.outcome != "fail":
            return first
        runlog.append(self.log, "\n[once more, in a new clone]")
        second = self.run(sha, self.log)
        if second.outcome != "fail":
            return replace(second, flaky=second.outcome == "pass")
        base = self.run(target_head, self._beside("base"))
        if base.outcome != "fail":
            return second
        if second.exit_code is None and base.exit_code is None:
            why = f"`{second.command}` did not finish within check_minutes, here or on the base.\n{second.tail}"
            return replace(second, outcome="unknown", tail=why)
        if second.exit_code is None or (second.command != base.command and second.command != self._test):
            return second  # The base is red, but it does finish, or it gets further than this.
        return replace(second, base_failed=target_head)

    def without_fix(self, head: CheckResult, base: str, sha: str, changes: dict[str, Change]) -> Finding:
        mirror = self.workspace.mirror
        tests = {path: change for path, change in changes.items() if path_kinds.is_test(path, self.workspace.project)}
        if all(change.mode == ABSENT for change in tests.values()):
            if proof.adds_inline_tests(mirror, base, sha, changes):
                return "unknown", "Its tests are in the same files as its code."
            return "no_tests", "The change adds or edits no test."
        if head.outcome != "pass":
            return "unknown", "The tests did not pass with the change." if self._test else "There is no test command."
        if len(tests) == len(changes):
            return "unknown", "The change has only tests, so there is no fix to leave out."
        log = self._beside("without-fix")
        result = self.run(proof.with_changes(mirror, base, tests), log)
        if result.outcome == "pass":
            return "pass", "The change's tests also pass on the base's code."
        if result.command != self._test:
            return "unknown", "Set-up failed on the base's code."
        if result.exit_code is None:
            return "unknown", "On the base's code the tests did not finish within check_minutes."
        if not self._green_mark(base).exists() and self.run(base, self._beside("base")).outcome != "pass":
            return "unknown", "The base fails without the change's tests too, so their failure there proves nothing."
        return "fail", f"On the base's code the change's tests fail with exit code {result.exit_code}."

    @property
    def _test(self) -> str | None:
        return self.workspace.project.test

    def _green_mark(self, sha: str) -> Path:
        """Named by the tree, since a base usually has the very files of the change that last landed on it."""
        workspace = self.workspace
        key = hashlib.sha256(f"{workspace.mirror.tree(sha)} {workspace.project!r}".encode()).hexdigest()
        return workspace.home.cache / "green" / workspace.project.name / key

    def _beside(self, what: str) -> Path:
        return self.log.with_stem(f"{self.log.stem}-{what}")
