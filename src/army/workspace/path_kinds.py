"""What a path in a repository is, going by its name."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from army.config.schema import Project

TESTS = (
    *("test", "tests", "__tests__", "__snapshots__", "__mocks__", "spec", "testdata", "e2e"),
    *("test_*.py", "*_test.py", "tests.py", "test.py", "conftest.py", "*_test.go", "tests.rs", "*_test.rs"),
    *(f"{stem}.{end}" for stem in ("test", "*.test", "*.spec") for end in ("[jt]s", "[jt]sx", "[cm][jt]s")),
    *("*Test.java", "*Tests.java", "*Test.kt", "*_spec.rb", "*_test.rb", "test.sh", "test_*.sh", "*_test.sh", "*.bats"),
)
MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Cargo.toml", "go.mod", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "Pipfile"),
)
LOCKS = (
    *("*.lock", "*.lockb", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "pylock*.toml"),
    "gradle.lockfile",
)
DEPENDENCIES = (
    *MANIFESTS,
    *LOCKS,
    *("*requirements*.txt", "*requirements*.in", "requirements/*.txt", "constraints*.txt", "environment.yml"),
    *("libs.versions.toml", ".npmrc", ".yarnrc*", "uv.toml", ".gitmodules"),
)
TEST_CONFIG = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "noxfile.py", ".coveragerc"),
    *("jest.config.*", "jest.setup.*", "vitest.*", "playwright.config.*", "cypress.config.*", "karma.conf.*"),
    *(".mocharc*", ".nycrc*", ".rspec", "phpunit.xml*", "nextest.toml", "Makefile", "justfile"),
)
AGENT_CONFIG = (
    *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", ".claude", ".mcp.json", ".codex", ".cursor"),
    *(".cursorrules", ".windsurfrules", "copilot-instructions.md"),
)
DEVELOPER_TOOLS = (
    *(".husky", ".huskyrc*", ".githooks", ".git-hooks", ".pre-commit-config.y*ml", "lefthook*.y*ml", ".lefthook*"),
    *(
        ".lintstagedrc*",
        "lint-staged.config.*",
        ".simple-git-hooks*",
        ".overcommit.yml",
        ".gitattributes",
        ".lfsconfig",
    ),
    *(".vscode", "*.code-workspace", ".idea", ".run", ".zed", ".dir-locals.el", ".exrc", ".nvim.lua", ".nvimrc"),
    *(
        ".devcontainer",
        ".devcontainer.json",
        ".gitpod.yml",
        "Vagrantfile",
        ".envrc",
        "*mise.toml",
        "shell.nix",
        "flake.nix",
    ),
    *(".pnpmfile.cjs", "**/.yarn/plugins", "**/.yarn/releases", "**/.cargo/config*", "gradlew*", "mvnw*", ".mvn"),
    "gradle-wrapper.*",
)
"""What runs on a developer's machine when they open the project, enter it, commit or build."""
WORKFLOWS = (
    *(".github/workflows", ".github/actions", ".gitlab-ci.yml", ".circleci", ".buildkite", ".travis.yml"),
    *("Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", ".drone.yml", "appveyor.yml"),
)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits. A directory covers what is in it, and a bare name matches at any depth.

    Unlike in `.gitignore`, `*` also matches `/`.
    """
    for pattern in (each.removeprefix("./").rstrip("/") for each in patterns):
        if "/" not in pattern:
            if any(_fits(part, pattern) for part in path.split("/")):
                return True
        elif any(
            _fits(path, spelling.lstrip("/") + below)
            for spelling in (pattern, pattern.replace("**/", ""))
            for below in ("", "/*")
        ):
            return True
    return False


def _fits(name: str, pattern: str) -> bool:
    """Most patterns fail on their first letters, which spares each job compiling hundreds of them."""
    return name.startswith(re.split(r"[*?[]", pattern)[0]) and fnmatchcase(name, pattern)


def is_test(path: str, project: Project) -> bool:
    if not project.test_paths:
        return matches(path.removeprefix(f"{project.workdir}/"), TESTS)
    return is_named(path, project.test_paths, project)


def is_named(path: str, patterns: Sequence[str], project: Project) -> bool:
    """Whether patterns from `projects.yaml` name it, from the top or from `workdir`. The last that fits decides."""
    spellings = {path} if project.workdir == "." else {path, posixpath.relpath(path, project.workdir)}
    for pattern in reversed(patterns):
        if any(matches(each, [pattern.removeprefix("!")]) for each in spellings):
            return not pattern.startswith("!")
    return False
