"""A project's `copy_files` and `env`: things of the operator's that the tests need and the forge must never get."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from army.catalogue import Phrase
from army.config.schema import Project
from army.core.errors import ArmyError
from army.text import secrets

_LARGEST_SETTINGS_FILE = 1_000_000
# One pattern reads dotenv, INI, TOML, YAML and JSON well enough to find a name and its value.
_SETTING = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s{\[]\S*))""")
_SECRET_NAME = re.compile(r"(?i)secret|passw|passphrase|(key|token|pass|pwd|salt|auth|credentials?)$")
_PLAIN_VALUE = re.compile(r"[a-z]{0,12}|[\d.]+|[~.]*/[\w./-]*\.\w+|\$\{?\w+\}?|\w+://[^?]*")
"""A single word such as `postgres`, a number, a file, a variable or an address: honest code says these too."""
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_RANDOM = re.compile(r"(?=.*\d.*\d.*\d)(?=.*[A-Za-z])[A-Za-z0-9+=]{24,}")


def copy_local_files(project: Project, checkout: Path) -> None:
    for name, source in _sources(project):
        if not source.exists():
            raise ArmyError("git.copy_files.missing", name=name, source=source, project=project.name)
        for file in _files(source):
            _copy(file, checkout, name / file.relative_to(source))


def _copy(source: Path, checkout: Path, name: Path) -> None:
    # This runs outside the sandbox, in a tree that an agent may have written: no link in it is followed.
    target = checkout / name
    inside = target.parent.resolve().is_relative_to(checkout.resolve())
    try:
        if inside:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy(source, target)
            return
        why: str = Phrase("git.link_leads_out")
    except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        why = str(error.strerror)
    raise ArmyError("git.copy_files.blocked", name=name, why=why)


def remember_secrets(project: Project) -> None:
    """From here on they are masked in logs and refused by the publish gate."""
    settings = list(project.env.items())
    for file in local_files(project).values():
        if os.access(file, os.R_OK) and file.stat().st_size < _LARGEST_SETTINGS_FILE:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            settings += [(name, "".join(values)) for name, *values in _SETTING.findall(text)]
            settings.append(("", text.strip()))  # The file may be one bare key.
    for name, value in settings:
        named_secret = _SECRET_NAME.search(name) and "public" not in name.lower()
        candidates = [*_URL_PASSWORD.findall(value), *([value] if named_secret or _RANDOM.fullmatch(value) else [])]
        secrets.remember(*(each for each in candidates if not _PLAIN_VALUE.fullmatch(each)))


def local_files(project: Project) -> dict[Path, Path]:
    """Each file that `copy_files` names, by its name in a checkout."""
    return {
        name / file.relative_to(source): file for name, source in _sources(project) for file in sorted(_files(source))
    }


def _sources(project: Project) -> Iterator[tuple[Path, Path]]:
    if project.path:
        yield from ((Path(name), project.path / name) for name in project.copy_files)


def _files(source: Path) -> list[Path]:
    return [path for path in (source, *source.rglob("*")) if path.is_file()]
