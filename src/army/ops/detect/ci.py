"""How the repository's CI runs its tests, from GitHub's workflows or `.gitlab-ci.yml`."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from army.ops.detect.sources import Sources, items, table
from army.ops.detect.tasks import commands_in, task_command, unfolded, words_of

_TESTS = re.compile(
    r"(?:^|\s|/)(?:pytest|tox|nox|vitest|jest|mocha|ctest|gotestsum|unittest|manage\.py test|meson test|go test"
    r"|cargo (?:\S+ )?(?:test|nextest)|(?:make|just|task) (?:.* )?(?:test|check)|(?:npm|pnpm|yarn|bun) (?:run )?test\S*"
    r"|mvnw? (?:.* )?(?:test|verify|package|install)|gradlew? (?:.* )?(?:test|check|build))(?:\s|$)"
)
_INSTALLS = re.compile(
    r"\b(?:pip3?|pipx|uv tool|apt|apt-get|brew|npm|pnpm|cargo|go|conda) (?:-\S+ )*(?:install|add|ci|i)\b"
)
_SOMETHING_ELSE = re.compile(
    r"e2e|end.to.end|playwright|cypress|\btyp(?:e|es|ing)\b|\bdocs?\b|release|publish|deploy|bench|fuzz"
    r"|valgrind|nightly|windows|macos|mac-os|codeql",
    re.IGNORECASE,
)
_FOR_CI_ALONE = re.compile(
    r"CI|PATH|HOME|LDFLAGS|.*COLOU?R.*|.*_VERSION|(?:UV|PIP|TOX|GITHUB|GH|CODECOV|COVERAGE|CARGO)_.*"
)


@dataclass(frozen=True)
class Command:
    text: str
    folder: str = "."
    behind: tuple[str, ...] = ()
    """It, and every command that it runs in turn."""

    def runs(self, pattern: str | re.Pattern[str]) -> bool:
        return any(re.search(pattern, each) for each in self.behind)

    @property
    def is_literal(self) -> bool:
        """It needs none of CI's own variables."""
        return "$" not in self.text


@dataclass(frozen=True)
class Job:
    """A job up to its first run of the tests. The empty one stands for a repository without CI."""

    before: tuple[Command, ...] = ()
    test: Command = Command("")
    env: dict[str, str] = field(default_factory=dict)
    services: dict[str, dict[str, Any]] = field(default_factory=dict)
    """In a compose file's words."""
    file: str | None = None

    @property
    def variables(self) -> dict[str, str]:
        """`env`, and what its scripts export or set for a runner that army calls without them."""
        found = dict(self.env)
        for each in self.test.behind:
            if each.startswith("export ") or re.search(r"\b(pytest|manage\.py test|go test|cargo test)\b", each):
                settings = takewhile(re.compile(r"\w+=").match, words_of(each.removeprefix("export ")))
                found |= _literal(dict(word.split("=", 1) for word in settings))
        return found

    def arguments(self, program: str, wanted: str, *, with_value: str = "(?!)") -> list[str]:
        """The arguments of a program that match `wanted`, and the options in `with_value` with their values."""
        calls = (found[1] for each in (self.test, *self.before) for found in _calls(program, each))
        words, kept = iter(words_of(next(calls, ""))), []
        for word in words:
            taken = [word, next(words, "$")] if re.fullmatch(with_value, word) else [word]
            if re.fullmatch(f"{wanted}|(?:{with_value})(?:=.*)?", word) and not re.search("[${]", "".join(taken)):
                kept += taken
        return kept


def _calls(program: str, command: Command) -> Iterator[re.Match[str]]:
    found = (
        re.search(rf"(?:^|\s|/){program}(?:\s|$)(.*)", each) for each in command.behind if not _INSTALLS.search(each)
    )
    return filter(None, found)


def jobs_that_test(sources: Sources) -> list[Job]:
    """The jobs that run the ordinary tests on a change, on Linux."""
    top = sources.at(".")
    files = sorted(
        top.matching(r"\.github/workflows/[^/]+\.ya?ml"), key=lambda name: not re.search(r"test|\bci\b", name)
    )
    return [*(job for file in files for job in _github(top, file)), *_gitlab(top, ".gitlab-ci.yml")]


def job_for(sources: Sources, jobs: list[Job]) -> Job:
    """The job that tests this folder; failing that, what its task runner's `test` does."""
    if job := next((each for each in jobs if each.test.folder == str(sources.workdir)), None):
        return job
    call = task_command(sources, "test") or ("tox" if sources.has("tox.ini") else "")
    return Job(test=Command(call, str(sources.workdir), tuple(unfolded(sources, call))))


def _github(top: Sources, file: str) -> Iterator[Job]:
    workflow = top.hints(file)
    events = workflow.get("on")
    if not {"push", "pull_request", "workflow_call", "merge_group"} & {*map(str, table(events) or items(events))}:
        return
    for name, job in table(workflow.get("jobs")).items():
        job = table(job)
        title = re.sub(r"\$\{\{.*?\}\}", "", f"{os.path.basename(file)} {name} {job.get('name')} {job.get('runs-on')}")
        if _SOMETHING_ELSE.search(title):
            continue
        folder = _default_folder(job) or _default_folder(workflow) or "."
        steps = [
            (str(step.get("run", "")), str(step.get("working-directory", folder)), table(step.get("env")))
            for step in map(table, items(job.get("steps")))
        ]
        services = {
            name: {**table(each), "environment": table(each).get("env")}
            for name, each in table(job.get("services")).items()
        }
        yield from _job(top, file, steps, table(workflow.get("env")) | table(job.get("env")), services)


def _default_folder(section: dict[str, Any]) -> str | None:
    return table(table(section.get("defaults")).get("run")).get("working-directory")


def _gitlab(top: Sources, file: str) -> Iterator[Job]:
    pipeline = top.hints(file)
    for name, own in pipeline.items():
        if name.startswith(".") or "script" not in table(own) or _SOMETHING_ELSE.search(name):
            continue
        job = pipeline | table(pipeline.get("default")) | own
        env = table(pipeline.get("variables")) | table(own.get("variables"))
        script = "\n".join(map(str, items(job.get("before_script")) + items(job["script"])))
        services = {}
        for service in items(job.get("services")):
            image = str(table(service).get("name", service))
            services[table(service).get("alias") or image.partition(":")[0].replace("/", "-")] = {
                "image": image,
                "environment": env,
            }
        yield from _job(top, file, [(script, ".", {})], env, services)


def _job(
    top: Sources, file: str, steps: list[tuple[str, str, dict[str, Any]]], env: dict[str, Any], services: dict[str, Any]
) -> Iterator[Job]:
    before: list[Command] = []
    for script, folder, own_env in steps:
        for text in commands_in(script):
            if moved := re.fullmatch(r"cd\s+(\S+)", text):
                folder = os.path.join(folder, moved[1].strip("\"'"))
                continue
            here = top.at(os.path.normpath(folder))
            command = Command(text, str(here.workdir), tuple(unfolded(here, text)))
            if _runs_tests(command):
                yield Job(tuple(before), command, _literal(env | own_env), services, file)
                return
            before.append(command)


def _runs_tests(command: Command) -> bool:
    if _SOMETHING_ELSE.search(command.text) or re.search(r"^(docker|echo)|\blint", command.text):
        return False
    return any(_TESTS.search(each) and not _INSTALLS.search(each) for each in command.behind)


def _literal(env: dict[str, Any]) -> dict[str, str]:
    texts = {name: value for name, value in env.items() if isinstance(value, str) and "$" not in value}
    return {name: value for name, value in texts.items() if not _FOR_CI_ALONE.fullmatch(name)}
