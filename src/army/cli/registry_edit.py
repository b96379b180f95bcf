"""Adding a project to `projects.yaml` by inserting text, so that the rest stays as its owner wrote it."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml
from pydantic import ValidationError

from army.config.load import load_config, parse_config
from army.config.mistakes import explain
from army.config.schema import Config
from army.core.errors import ConfigError
from army.process.locks import Lock


def add_project(file: Path, name: str, entry: dict[str, Any]) -> None:
    """The new project comes last. Nothing is removed but the `{}` or `null` of an empty `projects`."""
    project = {name: json.loads(json.dumps(entry, default=os.fspath))}
    with Lock(file.parent / "run" / "registry.lock"):
        before = load_config(file)
        if name in before.projects:
            raise ConfigError("cli.project_exists.same", file=file, name=name)
        real = file.resolve()
        saved = real.read_bytes() if real.exists() else b""
        encoding = yaml.reader.Reader(saved).encoding or "utf-8"
        try:
            added = Config.model_validate({"projects": project}).projects
        except ValidationError as error:
            raise explain(error, Path(f"Not added to {file}")) from None
        content = _with_project(saved.decode(encoding), project).encode(encoding)
        if not _reads_as(content, before.model_copy(update={"projects": before.projects | added})):
            raise ConfigError("cli.cannot_edit.layout", file=file, snippet=_dump(project))
        try:
            with tempfile.TemporaryDirectory(dir=real.parent, prefix=".new-") as scratch:
                (draft := Path(scratch, real.name)).write_bytes(content)
                if real.exists():
                    shutil.copymode(real, draft)
                os.replace(draft, real)
        except OSError as error:
            raise ConfigError("cli.cannot_edit.unwritable", file=file, why=error.strerror) from None


def _reads_as(content: bytes, expected: Config) -> bool:
    try:
        return parse_config(content, Path()) == expected
    except ConfigError:
        return False


def _with_project(text: str, project: dict[str, Any]) -> str:
    """Lines do not fit between braces: the result then does not read as it should, and is not used."""
    root = yaml.compose(text, yaml.SafeLoader)
    if not (isinstance(root, yaml.MappingNode) and root.value):
        return _insert_lines(text, len(text), _dump({"projects": project}))
    key, projects = next(((key, value) for key, value in root.value if key.value == "projects"), (None, None))
    if key is None or projects is None:
        return _append(text, root, {"projects": project})
    if isinstance(projects, yaml.MappingNode) and projects.value:
        return _append(text, projects, project, step=projects.start_mark.column - key.start_mark.column)
    head = text[: projects.start_mark.index].rstrip(" ")
    text = head + text[projects.end_mark.index :]
    return _insert_lines(text, _line_end(text, len(head)), indent(_dump(project), " " * (key.start_mark.column + 2)))


def _append(text: str, mapping: yaml.MappingNode, entry: dict[str, Any], step: int = 2) -> str:
    column = mapping.value[0][0].start_mark.column
    at = _line_end(text, _last_token_end(text, mapping.end_mark.index) - 1)
    # Comments that are indented further belong to the entry above.
    if comments := re.compile(rf"(?: {{{column + 1},}}#.*\n?)+").match(text, at):
        at = comments.end()
    return _insert_lines(text, at, indent(_dump(entry, step=step), " " * column))


def _last_token_end(text: str, limit: int) -> int:
    """A node's own end lies past the comments that follow it, and an alias has its anchor's place."""
    spans = ((token.start_mark.index, token.end_mark.index) for token in yaml.scan(text, yaml.SafeLoader))
    return int(max(end for start, end in spans if start < end <= limit))


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _insert_lines(text: str, at: int, lines: str) -> str:
    if text[:at].lstrip("\ufeff") and text[at - 1] != "\n":
        lines = "\n" + lines
    return text[:at] + lines.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[at:]


def _dump(value: dict[str, Any], *, step: int = 2) -> str:
    return yaml.safe_dump(value, indent=step, width=10**6, allow_unicode=True, sort_keys=False)
