"""Checking exact commits: whether they pass, whose failure a red run is, and what the tests prove."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from army.core.checks import CheckResult, Proof
from army.core.errors import ArmyError
from army.core.jobs import ShouldStop
from army.git.trees import ABSENT, Change, differences
from army.text.escape import for_terminal
from army.workspace import compare, path_kinds, proof, runlog
from army.workspace.checkout import Workspace
from army.workspace.measure import Measurement, measure
from army.workspace.mirror import Mirror
from army.workspace.results import KEEP_SECONDS, Entry, Results
from army.workspace.screenshots import Camera

BLAME_SECONDS = 3600
"""How old a result of the base may be when it decides whose failure something is."""


def check_commit(
    workspace: Workspace,
    name: str,
    sha: str,
    target_head: str,
    log: Path,
    should_stop: ShouldStop,
    not_before: float = 0,
) -> tuple[CheckResult, Proof]:
    mirror, project = workspace.mirror, workspace.project
    mirror.fetch_missing(sha, target_head)
    base = mirror.merge_base(target_head, sha)
    changes = differences(mirror.path, base, sha)
    check = _Check(workspace, name, log, should_stop, not_before)
    result, head = check.judge(sha, base, target_head)
    result, found = check.prove(result, head, base, sha, changes)
    if project.screenshots and result.outcome != "fail":
        camera = Camera(workspace, check.results, name, check.beside("screenshots"), should_stop)
        shots, why = camera.compare(base, sha)
        found = replace(found, screenshots=shots, screenshots_why=why)
    return result, proof.describe(found, mirror, project, base, sha, changes)


def check_merge(
    workspace: Workspace, name: str, sha: str, onto: str, log: Path, should_stop: ShouldStop, not_before: float = 0
) -> CheckResult:
    mirror = workspace.mirror
    mirror.fetch_missing(sha, onto)
    tree, conflicts = mirror.merge(onto, sha)
    if conflicts := tuple(map(for_terminal, conflicts)):
        tail = runlog.append(log, f"It conflicts with {onto[:7]} in: {', '.join(conflicts)}")
        return CheckResult(outcome="fail", conflicts=conflicts, log=str(log), tail=tail)
    merged = mirror.private_commit(tree, onto, sha)
    return _Check(workspace, name, log, should_stop, not_before).judge(merged, onto, onto)[0]


def revives_dropped_work(mirror: Mirror, sha: str, built_on: str, target_head: str) -> bool:
    """Whether the target was rewritten since `built_on`, so that merging would add more than what was reviewed."""
    if mirror.contains(target_head, built_on):
        return False
    merged, conflicts = mirror.merge(target_head, sha)
    only_its_own, _ = mirror.merge(mirror.private_commit(mirror.tree(target_head), built_on), sha)
    return not conflicts and merged != only_its_own


def check_base(workspace: Workspace, name: str, sha: str, log: Path, should_stop: ShouldStop) -> CheckResult:
    """One run, whatever is known of the commit. Its red tests are those that tasks will find already failing."""
    found = measure(workspace, name, sha, log, should_stop)
    _keep(Results(workspace).entry(sha, "all"), found, log)
    return compare.summary(found, dict.fromkeys(compare.red_commands(found), "change"), found.report, sha)


class _Check:
    def __init__(self, workspace: Workspace, name: str, log: Path, should_stop: ShouldStop, not_before: float) -> None:
        self.workspace, self.name, self.log, self.should_stop = workspace, name, log, should_stop
        self.results = Results(workspace, not_before)
        self._baselines: dict[str, Measurement] = {}

    def judge(self, sha: str, base: str, target_head: str) -> tuple[CheckResult, Measurement]:
        """Tests are compared by name with `base`, which `sha` builds on, and exit codes with `target_head`."""
        entry = self.results.entry(sha, "all")
        head = (kept := _reuse(entry, self.log)) or self._measure(sha, self.log)
        if red := self._unexcused(head, sha, base):
            runlog.append(self.log, "\n[once more, in a new clone]")
            head, red_at_first, kept = self._measure(sha, self.log), red, None
            red = self._unexcused(head, sha, base)
            head = head.with_flaky(set(red_at_first) - set(red))
        if not (red or kept):
            _keep(entry, replace(head, is_confirmed=True), self.log)
        old = self._baseline(base, BLAME_SECONDS) if head.red_tests or (red and head.report) else None
        blames: dict[str | None, compare.Blame] = {
            name: "change"
            if name is None and old and compare.breaks_tests(head, old)
            else compare.blame(name, head, self._baseline(target_head, BLAME_SECONDS))
            for name in red
        }
        return compare.summary(head, blames, old.comparable if old else None, target_head), head

    def prove(
        self, result: CheckResult, head: Measurement, base: str, sha: str, changes: dict[str, Change]
    ) -> tuple[CheckResult, Proof]:
        """Find out what the change's tests do on the base's code."""
        mirror, project = self.workspace.mirror, self.workspace.project
        tests = {path: change for path, change in changes.items() if path_kinds.is_test(path, project)}
        without = None
        if all(change.mode == ABSENT for change in tests.values()):
            inline = proof.adds_inline_tests(mirror, base, sha, changes)
            found = compare.finding("unknown", "inline") if inline else compare.finding("no_tests", "no_tests")
        elif result.outcome != "pass":
            found = compare.finding("unknown", "not_passed" if project.test else "no_command")
        elif len(tests) == len(changes):
            found = compare.finding("unknown", "only_tests")
        else:
            log = self.beside("without-fix")
            without = self._test_only(proof.with_changes(mirror, base, tests), log)
            found = replace(compare.without_fix(head, without, lambda: self._baseline(base)), without_fix_log=str(log))
        if head.report and result.outcome == "pass":
            result = replace(result, tests=compare.tally(head.report, self._baseline(base).report, without))
        return result, found

    def beside(self, what: str) -> Path:
        return self.log.with_stem(f"{self.log.stem}-{what}")

    def _unexcused(self, head: Measurement, sha: str, base: str) -> list[str | None]:
        """The red commands, without `test` if the base's own red tests account for it."""
        red = compare.red_commands(head)
        if head.red_tests:
            changes, project = differences(self.workspace.mirror.path, base, sha), self.workspace.project
            edits = any(each.old_mode != ABSENT and path_kinds.is_test(path, project) for path, each in changes.items())
            if compare.is_excused(head, self._baseline(base, BLAME_SECONDS), edits_tests=edits):
                red.remove(None)
        return red

    def _baseline(self, sha: str, seconds: float = KEEP_SECONDS) -> Measurement:
        """What the commands find on a commit of the target. All tasks share it."""
        if sha not in self._baselines:
            entry, log = self.results.entry(sha, "all"), self.beside("base")
            with entry.locked(self.should_stop):
                found = (kept := entry.read(Measurement, seconds)) or self._measure(sha, log)
                if found.red_tests and not found.is_confirmed:
                    found = compare.confirmed(found, self._measure(sha, log))
                if found is not kept:
                    _keep(entry, found, log)
            self._baselines[sha] = found
        return self._baselines[sha]

    def _test_only(self, sha: str, log: Path) -> Measurement:
        """What `test` alone finds. A later round often has the same tests."""
        entry = self.results.entry(sha, "test")
        if not (found := _reuse(entry, log)):
            _keep(entry, found := self._measure(sha, log, with_checks=False), log)
        return found

    def _measure(self, sha: str, log: Path, *, with_checks: bool = True) -> Measurement:
        try:
            return measure(self.workspace, self.name, sha, log, self.should_stop, with_checks=with_checks)
        except ArmyError as error:
            if error.code != "not_fetched" or log == self.log:
                raise
            # The base has a submodule that cannot be had, and the change may be what repairs that.
            return Measurement(
                test=CheckResult(outcome="unknown", tail=runlog.append(log, error.message)), is_set_up=False
            )


def _keep(entry: Entry, found: Measurement, log: Path) -> None:
    if found.ran_to_its_end and log.exists():
        entry.write(found, {"log": log})


def _reuse(entry: Entry, log: Path) -> Measurement | None:
    """A kept result, with a copy of its log."""
    with suppress(FileNotFoundError):
        if kept := entry.read(Measurement):
            log.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(entry.directory / "log", log)
            runlog.append(log, "[an earlier run of the same files, commands and environment]")
            return kept.with_log(log)
    return None
