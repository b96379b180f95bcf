"""The commands that set a project up and test it. `setup` has the network; `test` must do without."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from army.core.errors import ConfigError
from army.workspace.disk import read

_NODE = (  # The lockfile, the install command, the test command.
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ("bun.lockb", "bun install --frozen-lockfile", "bun run test"),
    ("package-lock.json", "npm ci", "npm test"),
    ("npm-shrinkwrap.json", "npm ci", "npm test"),
)
# Maven and Gradle fetch the test runner only on the way to running tests, so their set-up goes that far.
_MAVEN = ("{} -B -q test -Dmaven.test.failure.ignore=true", "{} -B --offline test")
_GRADLE = ("{} --no-daemon test --test-dry-run", "{} --no-daemon --offline cleanTest test")
_FIXED = (  # The manifest, the ecosystem, the program, its wrapper script, the set-up, the test command.
    ("Cargo.toml", "cargo", "cargo", None, "{} fetch", "{} test --offline"),
    ("go.mod", "go", "go", None, "{} mod download", "{} test ./..."),
    ("pom.xml", "maven", "mvn", "mvnw", *_MAVEN),
    ("build.gradle", "gradle", "gradle", "gradlew", *_GRADLE),
    ("build.gradle.kts", "gradle", "gradle", "gradlew", *_GRADLE),
    ("settings.gradle", "gradle", "gradle", "gradlew", *_GRADLE),
    ("settings.gradle.kts", "gradle", "gradle", "gradlew", *_GRADLE),
)
_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = r"((dev|test)[-_])?requirements([-_./](base|dev|tests?|testing))?\.txt|tests?/requirements\.txt"
_PYTHON_TESTS = r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py"
_VENV_PYTHON = ".venv/bin/python"


class Recipe(NamedTuple):
    ecosystem: str
    setup: str | None
    test: str | None


@dataclass(frozen=True)
class Sources:
    """The tracked files, as seen from `workdir`. An untracked lockfile would not be in army's checkouts."""

    root: Path
    workdir: PurePosixPath
    tracked: frozenset[str]

    def has(self, name: str) -> bool:
        return str(self.workdir / name) in self.tracked

    def above(self, name: str) -> Path | None:
        """The nearest one, here or further up: a workspace keeps one lockfile for all its members."""
        places = (folder / name for folder in (self.workdir, *self.workdir.parents))
        return next((self.root / place for place in places if str(place) in self.tracked), None)

    def matching(self, pattern: str) -> list[str]:
        prefix = f"{self.workdir}/" if self.workdir.parts else ""
        names = (name.removeprefix(prefix) for name in self.tracked if name.startswith(prefix))
        return sorted(filter(re.compile(pattern).fullmatch, names))

    def text(self, name: str) -> str:
        return read(self.root / self.workdir / name) if self.has(name) else ""

    def parsed(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        try:
            return dict(parse(text)) if (text := self.text(name)) else {}
        except (ValueError, TypeError) as error:
            raise ConfigError("ops.bad_manifest", file=self.root / self.workdir / name, why=error) from None


def recipes(sources: Sources) -> list[Recipe]:
    """Those of the project's ecosystems that have tests; failing that, all of them and the Makefile's target."""
    found = [each for each in (_python(sources), _node(sources), _fixed(sources)) if each]
    if tested := [each for each in found if each.test]:
        return tested
    makefile = "\n".join(sources.text(name) for name in ("GNUmakefile", "makefile", "Makefile"))
    for target in ("test", "check"):
        if re.search(rf"^{target} *:(?!:?=)", makefile, re.MULTILINE):
            return [*found, Recipe("make", None, f"make {target}")]
    if not any(each.ecosystem != "node" for each in found) and (runner := _python_runner(sources)):
        return [_pip([], runner)]
    return found


def _fixed(sources: Sources) -> Recipe | None:
    for manifest, ecosystem, program, wrapper, setup, test in _FIXED:
        if sources.has(manifest):
            start = f"./{wrapper}" if wrapper and sources.has(wrapper) else program
            return Recipe(ecosystem, setup.format(start), test.format(start))
    return None


def _node(sources: Sources) -> Recipe | None:
    if not sources.has("package.json"):
        return None
    script = (sources.parsed("package.json", json.loads).get("scripts") or {}).get("test") or ""
    locked = ((setup, test) for lockfile, setup, test in _NODE if sources.above(lockfile))
    setup, test = next(locked, ("npm install --no-package-lock", "npm test"))
    if setup.startswith("yarn") and "__metadata:" in read(sources.above("yarn.lock")):
        setup = "yarn install --immutable"
    if not script and setup.startswith("bun") and sources.matching(r".*[._](test|spec)\.[jt]sx?"):
        return Recipe("node", setup, "bun test")
    return Recipe("node", setup, test if script.strip() and "no test specified" not in script else None)


def _python(sources: Sources) -> Recipe | None:
    pyproject, requirements = sources.parsed("pyproject.toml", tomllib.loads), sources.matching(_REQUIREMENTS)
    poetry = pyproject.get("tool", {}).get("poetry")
    is_package = "project" in pyproject or poetry or sources.has("setup.py")
    if not (is_package or requirements or sources.has("uv.lock")):
        return None
    runner = _python_runner(sources)
    extras = [name for name in _FOR_TESTS if name in pyproject.get("project", {}).get("optional-dependencies", {})]
    groups = [f"--group {name}" for name in _FOR_TESTS if name in pyproject.get("dependency-groups", {})]
    if pyproject and (lock := sources.above("uv.lock")):
        setup = " ".join(["uv sync --frozen", *(f"--extra {name}" for name in extras), *groups])
        setup += _add_pytest(runner, lock, "uv pip")
        return Recipe("python", setup, runner and f"uv run --no-sync python {runner}")
    if poetry or sources.has("poetry.lock"):
        setup = " ".join(["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", *(f"-E {name}" for name in extras)])
        setup += _add_pytest(runner, sources.above("poetry.lock"), f"{_VENV_PYTHON} -m pip")
        return Recipe("python", setup, runner and f"{_VENV_PYTHON} {runner}")
    package = ["-e " + shlex.quote(f".[{','.join(extras)}]" if extras else ".")] if is_package else []
    return _pip([*(f"-r {name}" for name in requirements), *package, *groups], runner)


def _add_pytest(runner: str | None, lock: Path | None, pip: str) -> str:
    return f" && {pip} install pytest" if runner == "-m pytest" and 'name = "pytest"' not in read(lock) else ""


def _pip(wanted: list[str], runner: str | None) -> Recipe:
    wanted = [*wanted, "pytest"] if runner == "-m pytest" else wanted
    if not wanted:
        return Recipe("python", None, f"python3 {runner}")
    steps = ["python3 -m venv .venv", f"{_VENV_PYTHON} -m pip install {' '.join(wanted)}"]
    if any(each.startswith("--group") for each in wanted):
        steps.insert(1, f"{_VENV_PYTHON} -m pip install 'pip>=25.1'")
    return Recipe("python", " && ".join(steps), runner and f"{_VENV_PYTHON} {runner}")


def _python_runner(sources: Sources) -> str | None:
    """The arguments to `python`. unittest only where it is sure to find every test, since it passes on finding none."""
    if not (tests := sources.matching(_PYTHON_TESTS)):
        return None
    settings = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", *sources.matching(_REQUIREMENTS))
    if sources.matching(r"pytest\.ini|(.*/)?conftest\.py") or any("pytest" in sources.text(name) for name in settings):
        return "-m pytest"
    if sources.has("manage.py"):
        return "manage.py test"
    files = [PurePosixPath(name) for name in tests]
    if all(file.name.startswith("test") and "TestCase" in sources.text(str(file)) for file in files):
        folders = {file.parent for file in files}
        if all(sources.has(f"{each}/__init__.py") for file in files for each in file.parents[:-1]):
            return "-m unittest"
        if len(folders) == 1:
            return f"-m unittest discover -s {shlex.quote(str(folders.pop()))}"
    return "-m pytest"
