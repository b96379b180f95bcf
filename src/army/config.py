"""`projects.yaml`: the settings and the projects."""

import os
import re
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic import field_validator as validates

from army.core.errors import ConfigError
from army.core.limits import Limits
from army.text.secrets import mask

PROJECT_NAME = re.compile(r"\w[\w.-]*")
_REPO = re.compile(r"(?:\w+://[^/]+/|[\w.-]+@[^:]+:)?(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?")
_LOOK_ALIKES = {"\u00a0": "a no-break space", "\u3000": "a full-width space", "：": "a full-width colon"}


def _absolute(path: Path) -> Path:
    path = Path(os.path.expanduser(path))
    if not path.is_absolute():
        raise ValueError("write it from the root or from ~, since army runs from any directory")
    return path


def _inside(path: str) -> str:
    if os.path.isabs(path) or ".." in Path(path).parts:
        raise ValueError("it must be a path inside the repository")
    return os.path.normpath(path)


def _owner_and_name(repo: str) -> str:
    if not (match := _REPO.fullmatch(repo)):
        raise ValueError("write it as owner/name, or as the repository's URL")
    return match[1]


def _listed(value: object) -> object:
    """`a, b` is a list too. A comma in braces belongs to a pattern."""
    return [part for part in re.split(r",(?![^{]*})", value) if part.strip()] if isinstance(value, str) else value


def _variable(name: str) -> str:
    if not re.fullmatch(r"[^=\s]+", name):
        raise ValueError("write a variable as `NAME: value`")
    return name


def _without_blanks(given: object, known: Collection[str]) -> object:
    """A key without a value has its default. Above all, an empty `test` is no test, and not one that passes."""
    if not isinstance(given, dict):
        return {} if given is None else given
    blank = [key for key, value in given.items() if value is None or (isinstance(value, str) and not value.strip())]
    return {key: value for key, value in given.items() if key not in blank or key not in known}


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
InnerPath = Annotated[str, AfterValidator(_inside)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Logins = Annotated[Texts, AfterValidator(lambda logins: tuple(login.removeprefix("@") for login in logins))]
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False), BeforeValidator(lambda value: value or "")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: object) -> object:
        return _without_blanks(given, cls.model_fields)


class Models(_Section):
    pm: str = "opus"
    worker: str = "opus"
    auditor: str = "sonnet"


class Settings(_Section):
    concurrency: int = Field(default=2, ge=1)
    poll_seconds: float = Field(default=30, gt=0)
    claude: str = "claude"
    billing: Literal["subscription", "api"] = "subscription"
    sandbox: bool = True
    language: Literal["en", "zh"] = "en"
    models: Models = Models()
    limits: Annotated[Limits, BeforeValidator(lambda given: _without_blanks(given, vars(Limits())))] = Limits()
    protected_branches: Texts = ()
    protected_paths: Texts = ()
    heartbeat_url: str | None = None

    @validates("limits")
    @classmethod
    def _positive(cls, limits: Limits) -> Limits:
        for name, value in vars(limits).items():
            if not value > 0:
                raise ValueError(f"{name} must be more than 0 (`army pause` stops everything)")
        return limits


class Project(_Section):
    name: str = Field(default="", exclude=True)
    path: AbsolutePath | None = None
    repo: Annotated[str, AfterValidator(_owner_and_name)] | None = None
    test: str | None = None
    setup: str | None = None
    worker_type: Literal["code", "media", "research"] = "code"
    base: str | None = None
    workdir: InnerPath = "."
    worktree_base: AbsolutePath | None = None
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    department: str | None = None
    notes: str | None = None
    env: dict[Annotated[str, AfterValidator(_variable)], Verbatim] = {}
    test_network: bool = False
    publish: bool = False
    copy_files: Annotated[tuple[InnerPath, ...], BeforeValidator(_listed)] = ()
    readable: Annotated[tuple[AbsolutePath, ...], BeforeValidator(_listed)] = ()
    allowed_domains: Texts = ()
    ports: Annotated[tuple[Annotated[int, Field(ge=1, le=65535)], ...], BeforeValidator(_listed)] = ()
    test_paths: Texts = ()
    approvers: Logins = ()
    reviewers: Logins = ()

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if self.path is None and (self.repo is None or self.is_folder or self.copy_files):
            raise ValueError("it needs `path`" if self.repo else "it needs `path`, `repo` or both")
        return self

    @property
    def is_folder(self) -> bool:
        """Deliverables are written into `path`, and there is no pull request."""
        return self.worker_type != "code"


class Config(_Section):
    settings: Settings = Settings()
    projects: dict[str, Project] = {}

    @validates("projects")
    @classmethod
    def _named(cls, projects: dict[str, Project]) -> dict[str, Project]:
        for name in projects:
            if not PROJECT_NAME.fullmatch(name):
                raise ValueError(f"{name!r} names files and labels, so use letters, digits, '.', '_' and '-' only")
        return {name: project.model_copy(update={"name": name}) for name, project in projects.items()}

    def find(self, name: str) -> Project | None:
        """By its name, or by its `repo`."""
        by_repo = (each for each in self.projects.values() if (each.repo or "").casefold() == name.casefold() != "")
        return self.projects.get(name) or next(by_repo, None)

    def project(self, name: str) -> Project:
        if found := self.find(name):
            return found
        known = f"Use one of: {', '.join(self.projects)}." if self.projects else "Run `army init` in its repository."
        raise ConfigError("unknown_project", f"There is no project named {name!r}.", known)


class _Loader(yaml.SafeLoader):
    """Keeps every value but null as it was typed, so that `base: 1.10`, `test: true` and `PIN: 0123` stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: set[str] = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if (name := key.value.strip()) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{name}` is there twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if event.tag == "!":  # `test: ! grep TODO` would silently become its opposite.
            raise yaml.MarkedYAMLError(problem="YAML drops a leading `!`", problem_mark=event.start_mark)
        return super().compose_scalar_node(anchor)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def load_config(file: Path) -> Config:
    """A missing file is an installation without projects."""
    try:
        return Config.model_validate(yaml.load(file.read_bytes(), _Loader))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        problem, fix = f" cannot be read: {error.strerror}.", "Check that it is a file that you may read."
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"{line}: {', '.join(filter(None, (error.context, error.problem)))}.{_look_alike(file)}"
        fix = "Correct that line: indent with spaces, give each key once, and quote a value with punctuation in it."
    except yaml.reader.ReaderError as error:
        problem, fix = " is not UTF-8 text.", "Save it as UTF-8."
        if error.encoding == "unicode":
            problem = f" has a control character, U+{error.character:04X}, at position {error.position}."
            fix = "Remove it, and save the file as UTF-8."
    except ValidationError as error:
        problem, fix = _explain(error)
        problem += _look_alike(file)
    raise ConfigError("bad_config", mask(f"{file}{problem}"), fix)


def _look_alike(file: Path) -> str:
    """Web pages and Chinese keyboards leave characters around a key that no one can tell from the right ones."""
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        if found := re.match(rf" *(?:[\w.-]+:?)?([{''.join(_LOOK_ALIKES)}])", line, re.ASCII):
            return f" Line {number} has {_LOOK_ALIKES[found[1]]} in place of a plain one."
    return ""


def _explain(error: ValidationError) -> tuple[str, str]:
    from difflib import get_close_matches

    first = error.errors()[0]
    path = [str(part) for part in first["loc"] if not isinstance(part, int) and part != "[key]"]
    key = ".".join(path)
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        known = _keys_of(path[:-1])
        nearest = get_close_matches(path[-1], known, n=1)
        fix = f"Did you mean `{nearest[0]}`?" if nearest else f"Remove it, or use one of: {', '.join(known)}."
        return f": `{key}` is not a known key.", fix
    if first["type"] in ("model_type", "dict_type", "dataclass_type"):
        subject = f"`{key}`" if key else "the file"
        return f": {subject} must hold `key: value` lines.", "Write it as in projects.example.yaml."
    why = first["msg"].removeprefix("Value error, ").replace("Input should", "it should").replace("tuple", "list")
    given = f" is {first['input']!r}, but" if isinstance(first["input"], str) else ":"
    return f": `{key}`{given} {why}.", f"Correct `{path[-1]}` there; docs/configuration.md describes every key."


def _keys_of(section: list[str]) -> list[str]:
    match section:
        case ["settings", "limits"]:
            return [each.name for each in fields(Limits)]
        case ["settings", "models"]:
            return list(Models.model_fields)
        case ["settings"]:
            return list(Settings.model_fields)
        case ["projects", _]:
            return [name for name in Project.model_fields if name != "name"]
        case _:
            return list(Config.model_fields)
