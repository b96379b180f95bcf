import subprocess
import zipfile
from pathlib import PurePosixPath

import pytest
from support.local_forge import git, new_repository, write

from army.core.errors import ConfigError
from army.ops.detect.ci import Job
from army.ops.detect.commands import recipes
from army.ops.detect.domains import package_hosts
from army.ops.detect.project import detect
from army.ops.detect.sources import Sources

PYTEST = {"tests/test_a.py": "def test_a(): pass"}
UNITTEST = "import unittest, shop\nclass A(unittest.TestCase):\n    def test_a(self): self.fail('it ran')"
PROJECT = '[project]\nname = "shop"\n'
NODE = {"package.json": '\ufeff{"scripts": {"test": "node --test"}}'}
PIP, VENV_PYTEST = (
    "python3 -m venv .venv && .venv/bin/python -m pip install",
    ".venv/bin/python -m pytest --continue-on-collection-errors --junitxml=test-report.xml",
)
COMMANDS = {
    "uv": (
        PYTEST | {"pyproject.toml": PROJECT + "[dependency-groups]\ntest = []", "uv.lock": 'name = "pytest"'},
        (
            "uv sync --frozen --group test",
            "uv run --no-sync python -m pytest --continue-on-collection-errors --junitxml=test-report.xml",
        ),
    ),
    "uv without pytest": (
        PYTEST | {"pyproject.toml": PROJECT, "uv.lock": ""},
        (
            "uv sync --frozen && uv pip install pytest",
            "uv run --no-sync python -m pytest --continue-on-collection-errors --junitxml=test-report.xml",
        ),
    ),
    "poetry": (
        PYTEST | {"pyproject.toml": PROJECT, "poetry.lock": 'name = "pytest"'},
        ("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", VENV_PYTEST),
    ),
    "requirements": (
        PYTEST | dict.fromkeys(("requirements.txt", "requirements-dev.txt", "requirements-docs.txt"), ""),
        (f"{PIP} -r requirements-dev.txt -r requirements.txt pytest", VENV_PYTEST),
    ),
    "pyproject": (
        PYTEST | {"pyproject.toml": PROJECT + "[project.optional-dependencies]\ntest = []\ngpu = []"},
        (f"{PIP} -e '.[test]' pytest", VENV_PYTEST),
    ),
    "django": (
        {"requirements.txt": "django", "manage.py": "", "shop/tests.py": ""},
        (f"{PIP} -r requirements.txt", ".venv/bin/python manage.py test"),
    ),
    "only pytest files": (PYTEST, (f"{PIP} pytest", VENV_PYTEST)),
    "npm": (NODE | {"package-lock.json": ""}, ("npm ci", "npm test")),
    "npm without a lockfile": (NODE, ("npm install --no-package-lock", "npm test")),
    "npm's placeholder": (
        {"package.json": '{"scripts": {"test": "echo Error: no test specified && exit 1"}}', "package-lock.json": ""},
        ("npm ci", None),
    ),
    "pnpm": (NODE | {"pnpm-lock.yaml": ""}, ("pnpm install --frozen-lockfile", "pnpm test")),
    "yarn 1": (NODE | {"yarn.lock": ""}, ("yarn install --frozen-lockfile", "yarn test")),
    "yarn 4": (NODE | {"yarn.lock": "__metadata:"}, ("yarn install --immutable", "yarn test")),
    "bun": (
        {"package.json": "{}", "bun.lock": "", "a.test.ts": ""},
        ("bun install --frozen-lockfile", "bun test --reporter=junit --reporter-outfile=test-report.xml"),
    ),
    "cargo, with a stray script": (PYTEST | {"Cargo.toml": ""}, ("cargo fetch", "cargo test --offline --no-fail-fast")),
    "go, with tools from npm": ({"go.mod": "", "package.json": "{}"}, ("go mod download", "go test ./...")),
    "maven": (
        {"pom.xml": ""},
        ("mvn -B -q test -Dmaven.test.failure.ignore=true && rm -rf target", "mvn -B --offline --fail-at-end test"),
    ),
    "gradle": (
        {"build.gradle.kts": "", "gradlew": ""},
        ("./gradlew --no-daemon test --test-dry-run", "./gradlew --no-daemon --offline --continue cleanTest test"),
    ),
    "make": ({"Makefile": "test := no\ncheck: all\n\t./run"}, (None, "make check")),
}
MIRROR = "https://me:secret@mirror.example:8443/x"
MIRRORS = {
    "pip.conf": ("python", {"~/.config/pip/pip.conf": f"[global]\nproxy = http://p.example\nindex-url = {MIRROR}"}, {}),
    "uv's variable": ("python", {}, {"UV_DEFAULT_INDEX": MIRROR}),
    "uv's index": (
        "python",
        {"pyproject.toml": f'[[tool.uv.index]]\nurl = "{MIRROR}"\ndefault = true\n[urls]\nhome = "https://h.example"'},
        {},
    ),
    ".npmrc": ("node", {".npmrc": f"# registry=https://old.example\r\nregistry={MIRROR}\r\n"}, {}),
    "npm's variable": ("node", {}, {"npm_config_registry": MIRROR}),
    "npm itself": ("node", {"~/global": "registry=https://mirror.example"}, {"npm_config_globalconfig": "~/global"}),
    "yarn": ("node", {".yarnrc.yml": f'npmRegistryServer: "{MIRROR}"'}, {}),
    "cargo": ("cargo", {"~/.cargo/config.toml": f'replace-with = "m"\n[source.m]\nregistry = "sparse+{MIRROR}"'}, {}),
    "go": ("go", {}, {"GOPROXY": f"{MIRROR},direct"}),
    "maven": ("maven", {"~/.m2/settings.xml": f"<mirrors><mirrorOf>*</mirrorOf><url>{MIRROR}</url></mirrors>"}, {}),
}


def sources_of(root, files):
    write(root, {name: text for name, text in files.items() if not name.startswith("~")})
    return Sources(root, PurePosixPath("."), frozenset(files))


@pytest.mark.parametrize(("files", "commands"), COMMANDS.values(), ids=COMMANDS)
def test_set_up_and_test_commands(tmp_path, monkeypatch, files, commands):
    monkeypatch.setenv("PATH", "")
    assert [(each.setup, each.test) for each in recipes(sources_of(tmp_path, files), Job())] == [commands]


@pytest.mark.parametrize("files", [["test_a.py"], ["tests/test_a.py"], ["tests/test_a.py", "tests/__init__.py"]])
def test_the_unittest_command_really_finds_the_tests(tmp_path, files):
    (recipe,) = recipes(sources_of(tmp_path, {"shop.py": ""} | dict(zip(files, (UNITTEST, ""), strict=False))), Job())
    assert recipe.setup is None
    assert "it ran" in subprocess.run(recipe.test, shell=True, cwd=tmp_path, capture_output=True, text=True).stderr


@pytest.mark.parametrize(("ecosystem", "files", "variables"), MIRRORS.values(), ids=MIRRORS)
def test_a_mirror_takes_the_public_indexs_place(tmp_path, user_home, monkeypatch, ecosystem, files, variables):
    write(user_home, {name[2:]: text for name, text in files.items() if name.startswith("~")})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert package_hosts(sources_of(tmp_path, files), [ecosystem]) == ("mirror.example",)


@pytest.mark.slow
def test_without_a_mirror_the_package_managers_name_their_public_indexes(tmp_path):
    sources = sources_of(tmp_path, {})
    assert (len(package_hosts(sources, ["python"])) >= 2, len(package_hosts(sources, ["node"]))) == (True, 1)


@pytest.mark.parametrize(
    ("ecosystem", "jar", "member", "content"),
    [
        ("maven", ".m2/wrapper/dists/m/1/lib/maven-model-builder-3.jar", "m/pom-4.0.0.xml", "<url>{}</url>"),
        (
            "gradle",
            ".gradle/wrapper/dists/g/1/g/lib/gradle-core-api-8.jar",
            "g/ArtifactRepositoryContainer.class",
            "\1{}\1",
        ),
    ],
)
def test_maven_and_gradle_name_their_hosts_in_their_jars(
    tmp_path, user_home, monkeypatch, ecosystem, jar, member, content
):
    monkeypatch.setenv("PATH", "")
    (user_home / jar).parent.mkdir(parents=True)
    with zipfile.ZipFile(user_home / jar, "w") as archive:
        archive.writestr(member, content.format("https://central.example/maven2"))
        archive.writestr("LICENSE", "<url>https://licence.example/</url>")
    assert package_hosts(sources_of(tmp_path, {}), [ecosystem]) == ("central.example",)


def test_a_lockfile_adds_its_sources_to_the_public_index(tmp_path, user_home):
    write(user_home, {".cargo/registry/index/index.example-1949cf8c/config.json": '{"dl": "https://files.example/a"}'})
    lock = 'source = "registry+https://name.example/index"\nsource = "git+https://git.example/a#1"'
    hosts = package_hosts(sources_of(tmp_path, {"Cargo.lock": lock}), ["cargo"])
    assert hosts == ("files.example", "git.example", "index.example")


def test_a_member_of_a_monorepo(tmp_path):
    lock = '"resolved": "https://files.example/a.tgz",\n"funding": {"url": "https://tips.example"}'
    member = {"apps/网店 (new)/package.json": NODE["package.json"], "apps/blog/a.js": ""}
    root = new_repository(tmp_path / "all", member | {"package-lock.json": lock, ".gitignore": ".env\n"}, "trunk")
    env_files = (".env", ".env.example", ".env.production", "apps/网店 (new)/.env.test", "apps/blog/.env")
    write(root, dict.fromkeys((*env_files, "node_modules/a/.env", "yarn.lock"), "") | {".npmrc": f"registry={MIRROR}"})
    found = detect(root / "apps/网店 (new)")
    assert (found.root, found.workdir) == (root, "apps/网店 (new)")
    assert (found.repo, found.setup, found.test) == (None, "npm ci", "npm test")
    assert found.copy_files == (".env", "apps/网店 (new)/.env.test")
    assert found.allowed_domains == ("files.example", "mirror.example")


def test_a_remote_counts_only_on_github(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "https://git.example/api/v3")
    root = new_repository(tmp_path / "shop", {"README.md": ""})
    expected = {
        "git@github.com:acme/shop.js.git": "acme/shop.js",
        "https://me:token@GitHub.com/acme/shop/": "acme/shop",
        "ssh://git@git.example:2222/acme/shop.git": "acme/shop",
        "https://gitlab.example/acme/shop.git": None,
        "/srv/github.com/acme/shop": None,
    }
    for url, repo in expected.items():
        git(root, "config", "remote.origin.url", url)
        assert detect(root).repo == repo


def test_what_cannot_be_a_project_is_named(tmp_path):
    with pytest.raises(ConfigError, match="not in a git work tree"):
        detect(tmp_path)
    git(tmp_path, "init", "-q", "empty")
    with pytest.raises(ConfigError, match="no commits yet"):
        detect(tmp_path / "empty")
    with pytest.raises(ConfigError, match=r"package\.json cannot be read"):
        detect(new_repository(tmp_path / "shop", {"package.json": "{,}"}))
