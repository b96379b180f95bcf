"""The part of the auditor's prompt that army measured itself."""

from army.agents.quoting import Attachments
from army.core.jobs import CheckResult, FileChange, Proof
from army.text.escape import for_terminal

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


def describe_check(name: str, check: CheckResult | None, files: Attachments) -> list[str]:
    check = check or CheckResult(outcome="unknown")
    code = "" if check.exit_code is None else f" (exit code {check.exit_code})"
    parts = [f"{name}: {_OUTCOMES[check.outcome]}{code}."]
    if check.flaky:
        parts.append("It failed at first and passed when run again. Look for a cause of that in the change.")
    if check.base_failed:
        parts.append("It fails on the target branch as well.")
    if output := "\n".join(filter(None, (check.command and f"$ {check.command}", check.tail))):
        parts.append(files.quote(for_terminal(output), f"{name.lower()}-end.log"))
    return [*parts, files.log(check.log, f"{name.lower()}.log")]


def describe_proof(proof: Proof | None, files: Attachments) -> list[str]:
    if proof is None:
        return [_WITHOUT_FIX["unknown"], "It could not tell either whether existing tests were edited or removed."]
    parts = [_WITHOUT_FIX[proof.without_fix]]
    if proof.without_fix_detail:
        parts.append(files.quote(for_terminal(proof.without_fix_detail), "without-fix.log"))
    if not proof.tests_edited and not proof.tests_removed:
        parts.append("No existing test file was edited or removed.")
    for heading, paths in {
        "Existing tests edited": proof.tests_edited,
        "Existing tests removed": proof.tests_removed,
        "Dependency files changed": proof.dependency_files,
        "Test configuration changed": proof.test_config_files,
        "Agent configuration changed": proof.agent_config_files,
        "CI workflows changed": proof.workflow_files,
        "All files changed": tuple(map(_counted, proof.files)),
    }.items():
        if paths:
            parts += [f"{heading}:", files.quote("\n".join(paths), f"{heading.lower().replace(' ', '-')}.txt")]
    return parts


def _counted(change: FileChange) -> str:
    return f"{change.path} ({'binary' if change.added is None else f'+{change.added} -{change.removed}'})"
