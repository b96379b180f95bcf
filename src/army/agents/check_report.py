"""The part of the auditor's prompt that army measured itself."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from army.agents.quoting import Attachments, fence
from army.catalogue import Phrase
from army.core.checks import CheckResult, FileChange, NamedCheck, Proof, Tally
from army.core.jobs import LeftOut
from army.text.escape import for_terminal
from army.wording.proof import left_out_sentence

_OUTCOMES = {
    "pass": "passed",
    "fail": "FAILED",
    "none": "none configured, so nothing was run. This is not a pass",
    "unknown": "could not tell. This is not a pass",
}
_WITHOUT_FIX = {
    "fail": "The change's tests fail without the fix, as they should. Check that they fail for the right reason.",
    "pass": "The change's tests PASS WITHOUT the fix, so they do not show that it fixes anything. That is right only "
    "if behaviour was not meant to change.",
    "no_tests": "The change adds or edits no tests.",
    "unknown": "army could not tell whether the change's tests fail without the fix. Assume neither: work it out by "
    "reading them.",
}
_CAUSES = {
    "assertion": "The change's tests fail without the fix, as they should, and not merely to import or build. Check "
    "in the log that they fail for the right reason.",
    "load": "Without the fix the change's tests FAIL ONLY TO IMPORT OR BUILD. No assertion was seen to fail, so that "
    "run is no proof: a test that asserts nothing fails in the same way. Read what each test asserts.",
}
_TEST_LISTS = {
    "broken": "Tests that the change BROKE",
    "fixed": "Tests that the change fixed (red without it, green with it)",
    "unloadable": "Tests that pass, but without the change fail to import or build, or do not run at all",
    "already_failing": "Tests that were already failing, which are not the change's fault",
    "vanished": "Tests that VANISHED",
    "newly_skipped": "Tests that are NOW SKIPPED",
}
LOG_END_CHARACTERS = 4000


def describe_check(name: str, check: CheckResult | None, files: Attachments) -> list[str]:
    check = check or CheckResult(outcome="unknown")
    code = "" if check.exit_code is None else f" (exit code {check.exit_code})"
    parts = [f"{name}: {_OUTCOMES[check.outcome]}{code}."]
    if check.outcome == "pass" and check.exit_code:
        parts.append("That exit code comes from tests that were already failing. None is newly red.")
    if check.flaky:
        parts.append("It failed at first and passed when run again. Look for a cause of that in the change.")
    if check.base_failed:
        parts.append("It fails on the target branch as well.")
    if check.tests:
        parts += _tests(check.tests, files)
    parts += map(_named, check.checks)
    shown = f"$ {check.command}" if check.command and not check.tail.startswith(f"$ {check.command}") else ""
    if output := "\n".join(filter(None, (shown, check.tail))):
        parts.append(files.quote(for_terminal(output), f"{name.lower()}-end.log"))
    return [*parts, files.log(check.log, f"{name.lower()}.log")]


def describe_left_out(left_out: Sequence[LeftOut], files: Attachments) -> list[str]:
    lead = (
        "The worker also changed these files, and they are NOT in the commit. Judge whether it is whole without them:"
    )
    return [lead, files.quote("\n".join(map(left_out_sentence, left_out)), "left-out.txt")] if left_out else []


def describe_proof(proof: Proof | None, files: Attachments) -> list[str]:
    if proof is None:
        return [_WITHOUT_FIX["unknown"], "It could not tell either whether existing tests were edited or removed."]
    parts = [_CAUSES.get(proof.without_fix_cause or "") or _WITHOUT_FIX[proof.without_fix]]
    if proof.without_fix_detail:
        parts.append(files.quote(for_terminal(proof.without_fix_detail), "without-fix.txt"))
    if proof.without_fix_log and os.path.isfile(proof.without_fix_log):
        log = Path(proof.without_fix_log).read_text(encoding="utf-8", errors="replace")
        parts += ["The end of the run without the fix:", files.quote(log[-LOG_END_CHARACTERS:], "without-fix-end.log")]
        parts.append(files.log(proof.without_fix_log, "without-fix.log"))
    parts += _screenshots(proof, files)
    if not proof.tests_edited and not proof.tests_removed:
        parts.append("No existing test file was edited or removed.")
    for heading, paths in {
        "Existing tests edited": proof.tests_edited,
        "Existing tests removed": proof.tests_removed,
        "Dependency files changed": proof.dependency_files,
        "Test configuration changed": proof.test_config_files,
        "Agent configuration changed": proof.agent_config_files,
        "Files that run on a developer's machine changed": proof.developer_files,
        "CI workflows changed": proof.workflow_files,
        "All files changed": tuple(map(_counted, proof.files)),
    }.items():
        if paths:
            parts += [f"{heading}:", files.quote("\n".join(paths), f"{heading.lower().replace(' ', '-')}.txt")]
    return parts


def _tests(tests: Tally, files: Attachments) -> list[str]:
    parts = [f"Its report has {tests.passed} passed, {tests.failed} failed and {tests.skipped} skipped."]
    for kind, heading in _TEST_LISTS.items():
        names = [name for name in getattr(tests, kind) if kind != "fixed" or name not in tests.unloadable]
        if names:
            more = f", and {tests.left_out[kind]} more" if kind in tests.left_out else ""
            parts += [f"{heading}{more}:", files.quote("\n".join(names), f"tests-{kind}.txt")]
    return parts


def _named(check: NamedCheck) -> str:
    remark = " It fails on the target branch as well." * check.fails_on_base + " It failed at first." * check.flaky
    return f"The check {check.name} (`{check.command}`): {_OUTCOMES[check.outcome]}.{remark}"


def _screenshots(proof: Proof, files: Attachments) -> list[str]:
    lines = []
    for number, shot in enumerate(proof.screenshots, 1):
        lines.append(shot.name)
        for when, path in (("before", shot.before), ("after", shot.after)):
            if path and os.path.isfile(path):
                lines.append(f"  {when}: {shutil.copyfile(path, files.directory / f'page-{number}-{when}.png')}")
            else:
                lines.append(f"  {when}: no picture")
    lead = "These pages look different. Open both pictures of each with Read, and see that only what was asked changed:"
    remarks = [f"{Phrase(f'proof.screenshots.{proof.screenshots_why}')}."] if proof.screenshots_why else []
    return [lead, fence("\n".join(lines)), *remarks] if lines else remarks


def _counted(change: FileChange) -> str:
    return f"{change.path} ({'binary' if change.added is None else f'+{change.added} -{change.removed}'})"
