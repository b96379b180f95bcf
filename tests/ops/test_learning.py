"""What `army init` learns from CI, compose files and task runners, and what it advises when that fails."""

import json

import pytest
from support.local_forge import new_repository

from army.config.schema import Project
from army.core.checks import CheckResult
from army.ops.advice import advice
from army.ops.detect.project import detect

CI = ".github/workflows/ci.yml"
PYTHON = {"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": 'name = "pytest"', "tests/test_a.py": ""}
PYTEST, REPORT = "uv run --no-sync python -m pytest", "--continue-on-collection-errors --junitxml=test-report.xml"
VITEST = "--reporter=default --reporter=junit --outputFile.junit=test-report.xml"
COMPOSE = """
x-login: &login
  POSTGRES_USER: ${DB_USER:-shop}
services:
  db:
    image: postgres:17
    environment: {<<: *login, POSTGRES_DB: "${DB_NAME?missing}"}
  replica: {image: postgres}
  cache: {image: "valkey/valkey:8"}
  web: {build: ., ports: !reset []}
"""


def workflow(*steps, on="[push]", name="test", **more):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return f"on: {on}\njobs:\n  {name}: {json.dumps({'runs-on': 'ubuntu-latest', 'steps': steps, **more})}"


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


CASES = {
    "CI's selection of tests, without its own options and variables": (
        PYTHON | {CI: workflow("pip install pytest", "pytest -v tests/unit -m 'not slow' -k ${{ matrix.k }} --cov")},
        {"test": f"{PYTEST} tests/unit -m 'not slow' {REPORT}", "setup_inputs": ("pyproject.toml", "uv.lock")},
    ),
    "a task runner's, where there is no CI": (
        PYTHON | {"justfile": "test *args:\n    ./scripts/t.sh\n", "scripts/t.sh": "pytest \\\n  --ignore=tests/gpu"},
        {"test": f"{PYTEST} --ignore=tests/gpu {REPORT}"},
    ),
    "the variables that a test script sets": (
        PYTHON | {CI: workflow("sh t.sh"), "t.sh": "export TZ=UTC A=$B\nX=1 ls\nAPP_ENV='a b' coverage run -m pytest"},
        {"env": {"TZ": "UTC", "APP_ENV": "a b"}},
    ),
    "tox's extras and dependencies": (
        {
            "setup.py": "",
            "conftest.py": "",
            "test_a.py": "",
            "tox.ini": "[testenv]\nextras = cli\ndeps =\n mock\n py2: six",
        },
        {"setup": "python3 -m venv .venv && .venv/bin/python -m pip install -e '.[cli]' mock pytest"},
    ),
    "a report never stops at the first failure": (
        PYTHON | {"pytest.ini": "[pytest]\naddopts = -q -x"},
        {"test": f"{PYTEST} --maxfail=0 {REPORT}", "test_report": "test-report.xml"},
    ),
    "a set-up that compiles the sources is never reused": (
        PYTHON | {"setup.py": "setup(ext_modules=[])"},
        {"setup_inputs": ()},
    ),
    "nor is one that builds on install": (package(test="mocha", prepare="tsc"), {"setup_inputs": ()}),
    "CI's services, variables and migration": (
        PYTHON
        | {
            CI: workflow(
                "uv run --locked alembic upgrade head",
                "pytest",
                env={"DB": "postgres://app@pg/app", "KEY": "${{ secrets.KEY }}", "FORCE_COLOR": 1},
                services={
                    "pg": {"image": "postgres:16", "env": {"POSTGRES_USER": "app"}, "ports": ["5433:5432"]},
                    "search": {"image": "opensearch:2"},
                },
            )
        },
        {
            "services": {"pg": {"preset": "postgres", "user": "app", "database": "app", "port": 5433}},
            "env": {"DB": "postgres://app@127.0.0.1/app"},
            "without_preset": {"search": "opensearch:2"},
            "test": f"uv run --no-sync alembic upgrade head && {PYTEST} {REPORT}",
        },
    ),
    "the compose services that CI starts": (
        PYTHON
        | {CI: workflow("docker compose up -d db", "pytest"), "compose.yaml": COMPOSE}
        | {".env.example": "DB_NAME=orders\nDB_HOST=db\nNAME=db\nREPLICA=postgres://db.example/x"},
        {
            "services": {"db": {"preset": "postgres", "user": "shop", "database": "orders"}},
            "env": {"DB_HOST": "127.0.0.1"},
        },
    ),
    "none, if CI does without them": (
        PYTHON | {CI: workflow("pytest"), "compose.yaml": COMPOSE, "requirements.txt": "redis"},
        {"services": {}},
    ),
    "without CI, those that have a driver": (
        PYTHON | {"docker-compose.yml": COMPOSE, "requirements.txt": "redis"},
        {"services": {"cache": "redis"}},
    ),
    "of two on one port, the first": (
        PYTHON | {"compose.yml": COMPOSE, "requirements.txt": "psycopg"},
        {"without_preset": {"replica": "postgres"}},
    ),
    "GitLab": (
        PYTHON | {".gitlab-ci.yml": "variables: {REDIS_HOST: redis}\nunit: {services: ['redis:7'], script: [pytest]}"},
        {"services": {"redis": "redis"}, "env": {"REDIS_HOST": "127.0.0.1"}, "ci_file": ".gitlab-ci.yml"},
    ),
    "the one folder in which CI tests, leaving end-to-end tests aside": (
        {f"api/{name}": text for name, text in PYTHON.items()}
        | {"web/package.json": "{}", CI: workflow("cd api && pytest"), **package(test="playwright test")}
        | {".github/workflows/browser.yml": workflow("npm test", name="e2e")},
        {"workdir": "api", "subprojects": ("web",), "test": f"{PYTEST} {REPORT}"},
    ),
    "a scheduled workflow, or a broken one, teaches nothing": (
        PYTHON | {CI: workflow("pytest -m slow", on="schedule"), ".github/workflows/test.yml": "on: [push"},
        {"test": f"{PYTEST} {REPORT}", "ci_file": None},
    ),
    "a build before the tests, a browser, and a report through pnpm's scripts": (
        package(test="pnpm unit", unit="vitest run")
        | {"pnpm-lock.yaml": "", CI: workflow("pnpm build", "npx playwright install --with-deps firefox", "pnpm test")},
        {
            "setup": "pnpm install --frozen-lockfile && pnpm exec playwright install firefox",
            "test": f"pnpm build && pnpm test {VITEST}",
        },
    ),
    "npm passes options on to one script only": (
        package(test="npm run unit", unit="vitest run"),
        {"test": "npm test", "test_report": None},
    ),
    "CI's script, where `test` never ends": (
        package(**{"test": "vitest --watch", "test:ci": "vitest run"}) | {CI: workflow("npm run test:ci")},
        {"test": f"npm run test:ci -- {VITEST}"},
    ),
    "two runners have no report": (PYTHON | package(test="vitest run"), {"test_report": None}),
    "cargo's features": (
        {"Cargo.toml": "", CI: workflow("cargo test --verbose --workspace --features serde")},
        {"test": "cargo test --offline --no-fail-fast --workspace --features serde"},
    ),
    "autotools, with CI's options": (
        {"configure.ac": "", "Makefile.am": "", "CMakeLists.txt": ""}
        | {CI: workflow("./configure --host=$H --disable-docs --enable-static", "make check")},
        {"setup": "autoreconf -i && ./configure --disable-docs", "setup_inputs": ()},
    ),
    "CMake": (
        {"CMakeLists.txt": "", CI: workflow("cmake -B out -DSHOP_TESTS=ON", "ctest")},
        {"setup": "cmake -B build -DSHOP_TESTS=ON", "test_report": "build/test-report.xml"},
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_what_is_learnt(tmp_path, files, expected):
    found = detect(new_repository(tmp_path / "shop", files))
    assert {key: (vars(found) | vars(found.needs))[key] for key in expected} == expected


@pytest.mark.slow
def test_a_compose_file_is_never_filled_in_from_this_shell(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_USER", "mine")
    files = {"compose.yaml": COMPOSE, "requirements.txt": "psycopg", ".env": "URL=postgres://${DB_USER}@db/x"}
    assert "mine" not in str(detect(new_repository(tmp_path / "shop", files)).needs)


@pytest.mark.parametrize(
    ("command", "output", "key", "words"),
    [
        ("install", "sh: 1: pnpm: not found", "setup", "`pnpm` is not on PATH"),
        ("check", "port 5432 failed: Connection refused", "services", "db: postgres"),
        ("check", "Error: connect ECONNREFUSED 127.0.0.1:6379", "services", "redis"),
        ("check", 'relation "orders" does not exist', "test", "migration"),
        ("check", "getaddrinfo EAI_AGAIN cdn.example", "setup", "test_network"),
        ("check", "ModuleNotFoundError: No module named 'yaml'", "setup", "install yaml"),
        ("check", "KeyError: 'SECRET_KEY'", "env", "SECRET_KEY"),
        ("npm\xa0test", "sh: 1: npm\xa0test: not found", "test", "no-break space"),
        ("pytest -m \u201cnot slow\u201d", "ERROR: file or directory not found", "test", "double quotation mark"),
        ("check", "KeyError: 'total'", "test", "repair the base"),
    ],
)
def test_the_advice_names_the_setting(command, output, key, words):
    project = Project(path="/shop", setup="install", test="check")
    given = advice(project, CheckResult(outcome="fail", command=command, exit_code=1, tail=output))
    assert (given.key, words in given.text) == (key, True)
