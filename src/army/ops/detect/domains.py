"""The hosts that a project's packages come from, mirrors included, so that a worker can add a dependency."""

import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from army.ops.detect.sources import Sources
from army.workspace.disk import read

_HOST = re.compile(r"https?://(?:[^\s/\"']*@)?([a-z0-9][\w.-]*)", re.IGNORECASE)
_COMMENT = re.compile(r"^\s*(?:#|;|//).*|<!--[\s\S]*?-->", re.MULTILINE)
_PIP = r"^.*(?:index.url|find.links).*(?:\n[ \t]+http.*)*|^-[if] .*"
_UV = r"^\[\[(?:tool\.uv\.index|index|tool\.poetry\.source)\]\](?:\n(?!\[).*)*|^.*index-url.*"
_NPM = r"^.*registry.*"
_CARGO = r"^\s*(?:registry|index|replace-with)\s*=.*"
_MAVEN = r"<(?:mirrors|repositories|pluginRepositories)>[\s\S]*?</(?:mirrors|repositories|pluginRepositories)>"
_GRADLE = r"\bmaven\s*[({][^}]*"


class _Ecosystem(NamedTuple):
    replaced: str
    """A setting that takes the public index's place, rather than adding to it."""
    files: dict[str, str]
    """Lockfiles and settings, each with a pattern for the parts that name an index rather than a home page."""
    variables: str = ""
    ask: tuple[str, ...] = ()
    """A command that prints the settings of the whole machine."""
    public: Callable[[], set[str]] = set
    """The hosts of its public index, as far as the package manager on this machine tells them."""


def _pips_hosts() -> set[str]:
    code = "from pip._internal.models.index import PyPI; print(PyPI.netloc, PyPI.file_storage_domain)"
    return set(_output(("python3", "-I", "-c", code)).split())


def _cargos_hosts() -> set[str]:
    """Cargo prints no default, but names its copy of an index after the host, and notes where the files are."""
    indexes = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").glob("registry/index/*/config.json")
    return {host for each in indexes for host in (each.parent.name.rpartition("-")[0], *_HOST.findall(read(each)))}


def _gos_hosts() -> set[str]:
    return set(
        re.findall(r"[\w-]+(?:\.[\w-]+)+", _output(("env", "GOENV=off", "GOPROXY=", "go", "env", "GOPROXY", "GOSUMDB")))
    )


def _mavens_hosts() -> set[str]:
    """Maven's central repository is named in the POM that every other inherits from."""
    jars = _jars("mvn", ".m2/wrapper/dists", "maven-model-builder*.jar")
    return _hosts_in(jars, r".*/pom-4\.0\.0\.xml", r"<url>(.*?)</url>")


def _gradles_hosts() -> set[str]:
    """`mavenCentral()`, `google()` and the plugin portal are constants in two of Gradle's classes."""
    jars = _jars("gradle", ".gradle/wrapper/dists", "gradle-core*.jar")
    classes = r".*/(ArtifactRepositoryContainer|BaseRepositoryFactory)\.class"
    return _hosts_in(jars, classes, r"https://[\w.-]+/") or _mavens_hosts()


def _jars(program: str, wrappers: str, name: str) -> list[Path]:
    """In the installation on PATH, and in those that a wrapper script has downloaded."""
    installed = [Path(found).resolve().parents[1]] if (found := shutil.which(program)) else []
    homes = [*installed, *Path.home().glob(f"{wrappers}/*/*"), *Path.home().glob(f"{wrappers}/*/*/*")]
    return [jar for home in homes for jar in home.glob(f"lib/{name}")]


def _hosts_in(jars: list[Path], members: str, urls: str) -> set[str]:
    texts = []
    for jar in jars:
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(jar) as archive:
            texts += [
                archive.read(name).decode("latin-1") for name in archive.namelist() if re.fullmatch(members, name)
            ]
    return set(_HOST.findall(" ".join(re.findall(urls, "\n".join(texts)))))


ECOSYSTEMS = {
    "python": _Ecosystem(
        r"(?<!extra.)index.url|default.index|^-i |default = true|priority = .primary",
        {"uv.lock": r"(?:registry|url|git) = \S+", "poetry.lock": r"^url = .*", "requirements.txt": _PIP}
        | dict.fromkeys(("pyproject.toml", "uv.toml", "~/.config/uv/uv.toml", "/etc/uv/uv.toml"), _UV)
        | dict.fromkeys(("~/.config/pip/pip.conf", "~/.pip/pip.conf"), _PIP),
        r"(PIP|UV)_(\w*INDEX(_URL)?|FIND_LINKS)",
        ("python3", "-I", "-m", "pip", "config", "list"),
        _pips_hosts,
    ),
    "node": _Ecosystem(
        r"^(?:npm_config_|yarn_|yarn_npm_|bun_config_|npm)?registry|^http",
        dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json", "yarn.lock"), r"\bresolved\"?:? \S+")
        | {"pnpm-lock.yaml": r"tarball: \S+", "bun.lock": r"\"https?://\S+"}
        | dict.fromkeys((".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"), _NPM)
        | dict.fromkeys(("~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml"), _NPM),
        r"(NPM_CONFIG|YARN|YARN_NPM|BUN_CONFIG)_REGISTRY(_SERVER)?",
        ("npm", "config", "get", "registry", "--no-update-notifier"),
    ),
    "cargo": _Ecosystem(
        r"replace-with",
        {"Cargo.lock": r"^source = \"(?:sparse|git)\+.*"}
        | dict.fromkeys((".cargo/config.toml", "~/.cargo/config.toml", "~/.cargo/config"), _CARGO)
        | {"$CARGO_HOME/config.toml": _CARGO},
        r"CARGO_REGISTRIES_\w+_INDEX",
        public=_cargos_hosts,
    ),
    "go": _Ecosystem(
        r"^GOPROXY=|^http",
        {"~/.config/go/env": r"^GO(?:PROXY|SUMDB)=.*"},
        r"GOPROXY|GOSUMDB",
        ("go", "env", "GOPROXY"),
        _gos_hosts,
    ),
    "maven": _Ecosystem(
        r"<mirrorOf>[^<]*(?:\*|central)",
        dict.fromkeys(("pom.xml", ".mvn/settings.xml", "~/.m2/settings.xml", "/etc/maven/settings.xml"), _MAVEN)
        | {".mvn/wrapper/maven-wrapper.properties": r"^distributionUrl.*"},
        public=_mavens_hosts,
    ),
    "gradle": _Ecosystem(
        r"(?!)",  # Repositories only add up.
        dict.fromkeys(("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"), _GRADLE)
        | {"~/.gradle/init.gradle": _GRADLE, "gradle/wrapper/gradle-wrapper.properties": r"^distributionUrl.*"},
        public=_gradles_hosts,
    ),
}


def package_hosts(sources: Sources, ecosystems: Iterable[str]) -> tuple[str, ...]:
    hosts: set[str] = set()
    for ecosystem in (ECOSYSTEMS[name] for name in ecosystems if name in ECOSYSTEMS):
        replaced = re.compile(ecosystem.replaced, re.IGNORECASE | re.MULTILINE)
        text = _settings(sources, ecosystem)
        if not replaced.search(text):
            text += "\n" + "\n".join(re.findall(rf"{_PIP}|^http.*", _output(ecosystem.ask), re.MULTILINE))
        named, public = {host.lower() for host in _HOST.findall(text.replace("\\:", ":"))}, ecosystem.public()
        hosts |= named
        # A public index keeps its files or checksums on a second host.
        if not replaced.search(text) or named & public:
            hosts |= public
    return tuple(sorted(hosts))


def _settings(sources: Sources, ecosystem: _Ecosystem) -> str:
    parts = [f"{name}={value}" for name, value in os.environ.items() if re.fullmatch(ecosystem.variables, name.upper())]
    parts = [part for part in parts if _HOST.search(part)]
    for name, pattern in ecosystem.files.items():
        if name.startswith(("~", "/", "$")):
            files = [Path(os.path.expandvars(name)).expanduser()]
        else:
            files = [sources.root / folder / name for folder in (sources.workdir, *sources.workdir.parents)]
        for file in files:
            parts += re.findall(pattern, _COMMENT.sub("", read(file)), re.IGNORECASE | re.MULTILINE)
    # Debian's Maven settings block plain HTTP with a mirror that leads nowhere.
    return re.sub(r"<mirror>(?:(?!</mirror>)[\s\S])*<blocked>true[\s\S]*?</mirror>", "", "\n".join(parts))


def _output(command: tuple[str, ...]) -> str:
    if not command:
        return ""
    try:
        # Outside the project, whose own settings could make the program fetch and run another version of itself.
        done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
