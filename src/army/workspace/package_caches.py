"""Where a checkout's package managers keep things: places that `setup`, the tests and the worker all reach."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from army.config.schema import Project
from army.process.locks import Lock
from army.workspace.disk import remove_tree
from army.workspace.package_indexes import cargo_sources, maven_mirrors

_DOWNLOADS = {
    "XDG_CACHE_HOME": "xdg",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "CARGO_HOME": "cargo",
    "GOMODCACHE": "go",
    "GRADLE_USER_HOME": "gradle",
}
_INSTALLS = {"POETRY_VIRTUALENVS_PATH": "poetry", "WORKON_HOME": "pipenv", "GOPATH": "go", "GOCACHE": "go-build"}
_PYTHON_FILES = ("pyproject.toml", "setup.py", "requirements.txt")
# Runs under the project's Python, of any version. `python -m venv` would spend seconds installing pip; this one
# borrows the outer packages instead, and gets their commands, so that an outer `pytest` sees what pip adds here.
_MAKE_VENV = """
import glob, os, site, sys, venv
from importlib import metadata
root = sys.argv[1]
commands = {e.name: e for d in metadata.distributions() for e in d.entry_points if e.group == "console_scripts"}
venv.create(root, symlinks=True, with_pip="pip" not in commands)
outer = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
with open(glob.glob(glob.escape(root) + "/lib/*/site-packages")[0] + "/zz-outer.pth", "w") as file:
    file.writelines("import site; site.addsitedir(%a)\\n" % path for path in outer)
for name, entry in commands.items():
    module, function = entry.value.split("[")[0].replace(" ", "").split(":")
    with open(root + "/bin/" + name, "w") as file:
        file.write('#!/bin/sh\\n"exec" "${0%/*}/python" "$0" "$@"\\nimport importlib, sys\\n')
        file.write("sys.exit(importlib.import_module(%a).%s())\\n" % (module, function))
    os.chmod(file.name, 0o755)
"""


class Tools:
    """Downloads start as a copy of the project's cache, so no command can write the cache itself."""

    def __init__(self, root: Path, seen: Path, cache: Path, lock: Path) -> None:
        """`seen` is `root` as commands see it."""
        self.root = root
        self._seen = seen
        self._downloads = root / "downloads"
        self._cache = cache
        self._lock = lock

    def env(self, path: str) -> dict[str, str]:
        env = {name: str(self._seen / "downloads" / directory) for name, directory in _DOWNLOADS.items()}
        env |= {name: str(self._seen / directory) for name, directory in _INSTALLS.items()}
        if not re.search(r"\s", str(self._seen)):  # Maven splits its options at spaces, quoted or not.
            env["MAVEN_OPTS"] = f"-Duser.home={self._seen / 'downloads/maven'}"
        if not (os.environ.get("UV_PYTHON_INSTALL_DIR") or (Path.home() / ".local/share/uv/python").is_dir()):
            env["UV_PYTHON_INSTALL_DIR"] = str(self._seen / "downloads/python")
        bins = (self._seen / directory / "bin" for directory in ("venv", "go", "downloads/cargo"))
        return env | {"PATH": os.pathsep.join((*map(str, bins), path))}

    def venv_command(self, project: Project, cwd: Path) -> str | None:
        """Gives a bare `pip install` somewhere to go: the Python on PATH is read-only here."""
        setup = project.setup or ""
        has_its_own = re.search(r"\b(uv (?!pip)|poetry |pipenv |pdm |npm |pnpm |yarn )", setup)
        if re.search(r"\bpip3?\b", setup) or (not has_its_own and any((cwd / n).exists() for n in _PYTHON_FILES)):
            return shlex.join(("python3", "-I", "-c", _MAKE_VENV, str(self._seen / "venv")))
        return None

    def fill(self) -> None:
        if not self._downloads.exists():
            with Lock(self._lock):
                if self._cache.is_dir():
                    _copy(self._cache, self._downloads)
            for name, text in (("cargo/config.toml", cargo_sources()), ("maven/.m2/settings.xml", maven_mirrors())):
                if text:
                    (self._downloads / name).parent.mkdir(parents=True, exist_ok=True)
                    (self._downloads / name).write_text(text, encoding="utf-8")
                else:  # The cache has the mirrors that the operator had when it was made.
                    (self._downloads / name).unlink(missing_ok=True)

    def share(self) -> None:
        """Make these downloads the project's cache, if there are new ones. No agent may have had a hand in them."""
        if _count_files(self._downloads) <= _count_files(self._cache):
            return
        draft = self._cache.with_name(f".{self._cache.name}")
        with Lock(self._lock):
            remove_tree(draft)
            if _copy(self._downloads, draft):
                remove_tree(self._cache)
                draft.rename(self._cache)


def _copy(source: Path, target: Path) -> bool:
    """All or nothing: without the cache, set-up is only slower."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if failed := subprocess.run(["cp", "-aT", "--reflink=auto", source, target], capture_output=True).returncode:
        remove_tree(target)
    return not failed


def _count_files(directory: Path) -> int:
    return sum(len(files) for _, _, files in os.walk(directory))
