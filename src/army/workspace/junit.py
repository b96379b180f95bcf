"""Reading the JUnit XML that a project's tests write."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from junitparser import JUnitXml, JUnitXmlError, TestCase, TestSuite

from army.text.escape import for_terminal, one_line
from army.workspace.failure_kinds import cause_of

Status = Literal["failed", "unloadable", "passed", "skipped"]
"""`unloadable` is red too: the test, or what it tests, could not be imported or built."""
RED = ("failed", "unloadable")
LONGEST_NAME = 300
JEST_UNLOADED = "Test suite failed to run"


class DamagedReport(Exception):
    """It is cut off, or is not JUnit XML."""


@dataclass(frozen=True)
class Report:
    tests: dict[str, Status]
    has_unnamed_errors: bool = False
    """There may be more failures than it names: a package did not build, or the runner stopped at the first."""

    def named(self, *statuses: Status) -> set[str]:
        return {name for name, status in self.tests.items() if status in statuses}

    @property
    def red(self) -> set[str]:
        return self.named("failed", "unloadable")

    def lacks(self, earlier: "Report") -> set[str]:
        """The tests of an earlier report that are gone. A file that did not load is reported like one, but is none."""
        files = {name for name in earlier.named("unloadable") if "::" not in name or name.startswith(JEST_UNLOADED)}
        return earlier.tests.keys() - self.tests.keys() - files


def parse(files: Iterable[bytes]) -> Report:
    cases: list[tuple[str, Status]] = []
    declared = 0
    for content in files:
        try:
            root = JUnitXml.fromstring(content)
            declared += _declared_failures(root)
        except (SyntaxError, JUnitXmlError, ValueError, LookupError) as error:
            raise DamagedReport from error
        # Read as one suite, since Node's own runner puts tests outside any.
        suite: TestSuite = TestSuite.fromelem(root._elem)  # type: ignore[no-untyped-call]
        cases += ((_name(case), _status(case)) for case in suite)
    # Tests may share a name. Numbered with the red ones first, one more red one is always a new name among the red.
    seen: Counter[str] = Counter()
    tests = {}
    for name, status in sorted(cases, key=lambda case: (case[1] not in RED, case[1] == "skipped")):
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name} ({seen[name]})"] = status
    return Report(tests, declared > sum(status in RED for _, status in cases))


def _declared_failures(root: JUnitXml) -> int:
    return sum(int(root._elem.get(name) or 0) for name in ("failures", "errors"))


def _name(case: TestCase) -> str:
    parts = dict.fromkeys(filter(None, (case.classname, case.name)))  # Jest gives the same text as both.
    return one_line(for_terminal("::".join(parts)), LONGEST_NAME)


def _status(case: TestCase) -> Status:
    if not (case.is_failure or case.is_error):
        return "skipped" if case.is_skipped else "passed"
    said = "\n".join(f"{each.type or ''}: {each.message or ''}\n{each.text or ''}" for each in case.result)
    return "unloadable" if cause_of(said) == "load" else "failed"
