"""Setting up and testing a Python project, with uv, Poetry or pip."""

import re
import shlex
import tomllib
from pathlib import Path, PurePosixPath

from army.ops.detect.ci import Job
from army.ops.detect.sources import REPORT, Recipe, Sources
from army.ops.detect.tasks import tox_defaults
from army.workspace.disk import read

_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = r"((dev|test)[-_])?requirements([-_./](base|dev|tests?|testing))?\.txt|tests?/requirements\.txt"
_INPUTS = (
    "pyproject.toml",
    "uv.lock",
    "uv.toml",
    "poetry.lock",
    "poetry.toml",
    "setup.py",
    "setup.cfg",
    ".python-version",
)
_PIPS_INPUTS = ("*requirements*.txt", "requirements/", "*constraints*.txt")
_COMPILED = re.compile(r"ext[_-]modules|cythonize|maturin|setuptools.rust|scikit.build|meson.python", re.IGNORECASE)
_STOPS_EARLY = r"""addopts\s*=\s*(?:\[[^]]*|(?:.*\n[ \t])*.*)(?:[\s"']-x\b|--exitfirst|--maxfail)"""
_PYTHON_TESTS = r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py"
_VENV_PYTHON = ".venv/bin/python"


def python(sources: Sources, job: Job) -> Recipe | None:
    pyproject, requirements = sources.parsed("pyproject.toml", tomllib.loads), sources.matching(_REQUIREMENTS)
    poetry = pyproject.get("tool", {}).get("poetry")
    is_package = "project" in pyproject or poetry or sources.has("setup.py")
    if not (is_package or requirements or sources.has("uv.lock")):
        return None
    runner, installs = _python_runner(sources), _installs(sources, job)
    known = pyproject.get("project", {}).get("optional-dependencies", {})
    asked = re.findall(r"[\w-]+", " ".join(re.findall(r"(?:\.\[|--extra[ =])([\w,-]+)", installs)))
    extras = list(dict.fromkeys([*(name for name in _FOR_TESTS if name in known), *asked]))
    asked = re.findall(r"--group[ =]([\w-]+)", installs)
    groups = [f"--group {name}" for name in pyproject.get("dependency-groups", {}) if name in (*_FOR_TESTS, *asked)]
    if pyproject and (lock := sources.above("uv.lock")):
        wanted = ["--all-extras"] if "--all-extras" in installs else [f"--extra {name}" for name in extras]
        setup = " ".join(["uv sync --frozen", *wanted, *groups]) + _add_pytest(runner, lock, "uv pip")
        return _recipe(sources, job, setup, "uv run --no-sync python", runner)
    if poetry or sources.has("poetry.lock"):
        setup = " ".join(["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", *(f"-E {name}" for name in extras)])
        setup += _add_pytest(runner, sources.above("poetry.lock"), f"{_VENV_PYTHON} -m pip")
        return _recipe(sources, job, setup, _VENV_PYTHON, runner)
    files = dict.fromkeys([*requirements, *filter(sources.has, re.findall(r"(?:^|\s)-r\s*(\S+)", installs))])
    package = ["-e " + shlex.quote(f".[{','.join(extras)}]" if extras else ".")] if is_package else []
    return _pip(sources, job, [*(f"-r {name}" for name in files), *package, *groups, *_tox_deps(sources)], runner)


def loose_tests(sources: Sources, job: Job) -> Recipe | None:
    """For test files in a repository that has no manifest."""
    return _pip(sources, job, [], runner) if (runner := _python_runner(sources)) else None


def _recipe(sources: Sources, job: Job, setup: str | None, interpreter: str, runner: str | None) -> Recipe:
    is_compiled = _COMPILED.search(sources.text("pyproject.toml") + sources.text("setup.py"))
    inputs = sources.inputs(*_INPUTS, *_PIPS_INPUTS * (" -r " in setup)) if setup and not is_compiled else ()
    if runner != "-m pytest":
        return Recipe("python", setup, runner and f"{interpreter} {runner}", inputs)
    selected = job.arguments("pytest", r"tests?(/[\w./-]*)?|--doctest-modules", with_value="-m|-k|--ignore|--deselect")
    # A report that stops at the first failure says nothing of the rest.
    settings = "".join(map(sources.text, ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")))
    selected += ["--maxfail=0"] * bool(re.search(_STOPS_EARLY, settings))
    test = (
        f"{interpreter} {runner} {shlex.join([*selected, '--continue-on-collection-errors', f'--junitxml={REPORT}'])}"
    )
    return Recipe("python", setup, test, inputs, REPORT)


def _installs(sources: Sources, job: Job) -> str:
    """What CI and tox install for the tests, in pip's and uv's words."""
    commands = [each for command in (*job.before, job.test) for each in command.behind]
    lines = [each for each in commands if re.search(r"pip3? install|uv sync|uv run.* pytest", each) and "$" not in each]
    lines += [f"--extra {name}" for name in _tox_list(sources, "extras")]
    lines += [f"--group {name}" for name in _tox_list(sources, "dependency_groups")]
    return "\n".join([*lines, *_tox_list(sources, "deps")])


def _tox_deps(sources: Sources) -> list[str]:
    return [shlex.quote(each) for each in _tox_list(sources, "deps") if each[0].isalpha() and each != "pytest"]


def _tox_list(sources: Sources, key: str) -> list[str]:
    """Without the entries that hold for some environments only, such as `py39: mock`."""
    found = re.search(rf"^{key}\s*=(.*(?:\n[ \t]+.*)*)", tox_defaults(sources), re.MULTILINE)
    lines = (line.partition("#")[0].strip() for line in (found[1] if found else "").splitlines())
    return [line for line in lines if line and not re.search("[:{]", line)]


def _add_pytest(runner: str | None, lock: Path | None, pip: str) -> str:
    return f" && {pip} install pytest" if runner == "-m pytest" and 'name = "pytest"' not in read(lock) else ""


def _pip(sources: Sources, job: Job, wanted: list[str], runner: str | None) -> Recipe:
    wanted = [*wanted, "pytest"] if runner == "-m pytest" else wanted
    if not wanted:
        return _recipe(sources, job, None, "python3", runner)
    steps = ["python3 -m venv .venv", f"{_VENV_PYTHON} -m pip install {' '.join(wanted)}"]
    if any(each.startswith("--group") for each in wanted):
        steps.insert(1, f"{_VENV_PYTHON} -m pip install 'pip>=25.1'")
    return _recipe(sources, job, " && ".join(steps), _VENV_PYTHON, runner)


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
