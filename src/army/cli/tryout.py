"""The end of `army init`: running a project's commands on its base, and saying what passed or what to change."""

from army.cli.screen import hang, marked, put, quoted, styled
from army.config.mistakes import line_of
from army.config.schema import Project
from army.core.checks import CheckResult
from army.core.errors import ArmyError
from army.ops.advice import advice
from army.ops.trial import is_usable, try_base
from army.pipeline.army import Army
from army.text.amounts import count
from army.text.escape import one_line

MOST_NAMES = 5


def try_out(army: Army, project: Project) -> None:
    """The project stays registered whatever happens here: each cause is mended elsewhere."""
    opened = army.project(project.name)
    try:
        base = opened.base()
        opened.forge.create_labels()
        if not (project.setup or project.test):
            return
        put(*marked("info", f"Trying it on a clean checkout of {base}…"))
        result = try_base(army, project.name)
    except ArmyError as error:
        put(*marked("warn", f"It could not be tried. {error.text} Then run `army init` again."))
        return
    put(*(_passed(result, base) if is_usable(result) else _failed(army, project, result, base)))


def _passed(result: CheckResult, base: str) -> list[str]:
    what, tests = f"`{result.command}`" if result.command else "The set-up", result.tests
    if not (tests and tests.failed):
        tally = (
            f": {count(tests.passed, 'test')}" + f", and {tests.skipped} skipped" * bool(tests.skipped) if tests else ""
        )
        return marked("good", f"{what} passes on {base}, in {result.duration_s:.1f} s{tally}.")
    red = f"On {base}, {tests.passed} of the tests pass and {tests.failed} fail. Those block no change, and prove none:"
    return [
        *marked("warn", red),
        *(line for name in tests.already_failing[:MOST_NAMES] for line in hang("    ", one_line(name), "faint")),
        styled(f"  Log: {result.log}", "faint"),
    ]


def _failed(army: Army, project: Project, result: CheckResult, base: str) -> list[str]:
    key, text = advice(project, result)
    line, is_there = line_of(army.home.registry.read_bytes(), ("projects", project.name, key))
    place = f"`{key}` is on line {line}" if is_there else f"`{key}` goes below line {line}"
    what = f"`{result.command}` fails on {base}" if result.outcome == "fail" else "It could not be tried"
    set_up = project.setup and result.command not in (None, project.setup)
    return [
        *(marked("good", "The set-up passes.") if set_up else []),
        *marked("bad", f"{what}:"),
        *quoted("\n".join(result.tail.splitlines()[-12:]), "faint"),
        styled(f"  Log: {result.log}", "faint"),
        *hang("  ", f"{text} {place} of {army.home.registry}. `army init` then tries again."),
    ]
