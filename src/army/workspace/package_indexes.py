"""The operator's package indexes, carried into a sandbox that hides the files which name them. No credential comes."""

import configparser
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from army.workspace.disk import read

_VARIABLES = re.compile(
    r"PIP_(INDEX_URL|EXTRA_INDEX_URL|TRUSTED_HOST|FIND_LINKS|NO_INDEX|DEFAULT_TIMEOUT|DISABLE_PIP_VERSION_CHECK)"
    r"|UV_(DEFAULT_INDEX|INDEX|INDEX_URL|EXTRA_INDEX_URL|NATIVE_TLS|SYSTEM_CERTS|PYTHON_INSTALL_MIRROR)"
    r"|(?i:npm_config_registry)|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|COREPACK_(NPM_REGISTRY|INTEGRITY_KEYS)"
    r"|GO(PROXY|SUMDB|NOSUMDB|PRIVATE)|RUSTUP_DIST_SERVER|PLAYWRIGHT_DOWNLOAD_HOST"
)
_PIP_KEYS = ("index-url", "extra-index-url", "trusted-host", "find-links", "cert")
_NPM_SETTING = re.compile(r"""^\s*((?:@[\w.-]+:)?registry|cafile)\s*=\s*["']?([^\s"']+)""", re.MULTILINE)
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


def index_env() -> dict[str, str]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    settings = _npm() | _pip(config) | _uv(config)
    for name, value in os.environ.items():
        if _VARIABLES.fullmatch(name):
            settings[name.lower() if name.startswith("NPM_") else name] = value
    return {name: _LOGIN.sub("", value) for name, value in settings.items()}


def cargo_sources() -> str:
    """The `[source]` tables of cargo's configuration, which no variable can stand for."""
    sources = _toml(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "config.toml").get("source", {})
    return "".join(
        f"source.'{name}'.{key} = '{_LOGIN.sub('', source[key])}'\n"
        for name, source in sources.items()
        for key in ("replace-with", "registry")
        if key in source
    )


def maven_mirrors() -> str:
    """Maven settings with only the operator's mirrors, which no variable can stand for either."""
    settings = re.sub(r"<!--.*?-->", "", read(Path.home() / ".m2/settings.xml"), flags=re.DOTALL)
    mirrors = re.search(r"<mirrors>.*</mirrors>", settings, re.DOTALL)
    # A mirror's own element can hold no login but the one in its URL.
    return f"<settings>{re.sub(r'(?<=://)[^/<]*@', '', mirrors[0])}</settings>\n" if mirrors else ""


def _npm() -> dict[str, str]:
    return {f"npm_config_{key}": value for key, value in _NPM_SETTING.findall(read(Path.home() / ".npmrc"))}


def _pip(config: Path) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for file in (Path.home() / ".pip/pip.conf", config / "pip/pip.conf", os.environ.get("PIP_CONFIG_FILE", os.devnull)):
        with suppress(configparser.Error):
            parser.read_string(read(Path(file)))
    return {
        "PIP_" + key.upper().replace("-", "_"): " ".join(value.split())
        for section in ("global", "install")
        if parser.has_section(section)
        for key, value in parser.items(section)
        if key.replace("_", "-") in _PIP_KEYS
    }


def _uv(config: Path) -> dict[str, str]:
    settings = _toml(config / "uv/uv.toml")
    indexes = [index for index in settings.get("index", ()) if "url" in index and not index.get("explicit")]
    found = {
        "UV_DEFAULT_INDEX": next((each["url"] for each in indexes if each.get("default")), settings.get("index-url")),
        "UV_INDEX": " ".join(each["url"] for each in indexes if not each.get("default")),
    }
    return {name: value for name, value in found.items() if value}


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read(file))
    except tomllib.TOMLDecodeError:
        return {}
