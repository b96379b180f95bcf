"""A project's `setup` and `test`: its ecosystems' usual commands, after what its CI does before the tests."""

import os
import re
import shlex

from army.ops.detect import compiled
from army.ops.detect.ci import Command, Job
from army.ops.detect.node import node
from army.ops.detect.python import loose_tests, python
from army.ops.detect.sources import Recipe, Sources
from army.ops.detect.tasks import task_command

_ECOSYSTEMS = (python, node, compiled.cargo, compiled.go, compiled.maven, compiled.gradle)
_BUILDS = re.compile(
    r"(?:npm|pnpm|yarn|bun) (?:run )?(?:build|compile|generate)[\w:-]*|go generate .*|.*\bprisma generate"
)
_MIGRATES = re.compile(r"\bmigrate\b|\balembic\b.* upgrade|\bdb[ :](?:push|upgrade|setup|prepare)|\bpsql\b.* (?:-f|<)")


def recipes(sources: Sources, job: Job) -> list[Recipe]:
    """Those of the project's ecosystems that have tests; failing that, all of them and its task runner's target."""
    found = [recipe for ecosystem in _ECOSYSTEMS if (recipe := ecosystem(sources, job))]
    if tested := [each for each in found if each.test]:
        return tested
    if task := task_command(sources, "test", "check"):
        return [*found, Recipe("task", None, task)]
    if all(each.ecosystem == "node" for each in found) and (
        other := compiled.native(sources, job) or loose_tests(sources, job)
    ):
        return [other]
    return found


def joined(found: list[Recipe], first: list[str]) -> Recipe:
    """One recipe for the whole project, whose `test` begins with the commands in `first`."""
    setups, tests = [each for each in found if each.setup], [each for each in found if each.test]
    return Recipe(
        "",
        " && ".join(each.setup or "" for each in setups) or None,
        " && ".join([*first, *(each.test or "" for each in tests)]) if tests else None,
        tuple(name for each in setups for name in each.inputs) if all(each.inputs for each in setups) else (),
        # With a report, tests that are red on the base block nothing. They would hide every runner after theirs.
        tests[0].report if len(tests) == 1 else None,
    )


def preparations(sources: Sources, job: Job, *, has_database: bool) -> list[str]:
    """The builds and migrations before the tests. Both depend on the change, so neither can be part of `setup`."""
    kept = [
        each
        for each in job.before
        if each.is_literal
        and "docker" not in each.text
        and (_BUILDS.fullmatch(each.text) or (has_database and each.runs(_MIGRATES)))
    ]
    found = [_from(sources, each) for each in kept]
    if has_database and not any(each.runs(_MIGRATES) for each in kept):
        found += _usual_migration(sources)
    return found


def _from(sources: Sources, command: Command) -> str:
    text = re.sub(r"\buv run (?:--(?:locked|frozen|no-sync) )*", "uv run --no-sync ", command.text)
    folder = os.path.relpath(command.folder, sources.workdir)
    return text if folder == "." else f"(cd {shlex.quote(folder)} && {text})"


def _usual_migration(sources: Sources) -> list[str]:
    if sources.has("alembic.ini"):
        return [f"{'uv run --no-sync ' if sources.above('uv.lock') else '.venv/bin/'}alembic upgrade head"]
    return ["npx prisma migrate deploy"] if sources.matching(r"prisma/migrations/.*") else []
