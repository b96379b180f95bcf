"""`projects.yaml`: the settings and the projects."""

import os
import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic import field_validator as validates

from army.core.errors import ConfigError
from army.core.limits import Limits

_NAME = re.compile(r"\w[\w.-]*")
_REPO = re.compile(r"(?:\w+://[^/]+/|[\w.-]+@[^:]+:)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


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
    return [value] if isinstance(value, str) else value


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
InnerPath = Annotated[str, AfterValidator(_inside)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: object) -> object:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}
        return {} if given is None else given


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
    limits: Limits = Limits()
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
    env: dict[str, str] = {}
    test_network: bool = False
    publish: bool = False
    copy_files: Annotated[tuple[InnerPath, ...], BeforeValidator(_listed)] = ()
    readable: Annotated[tuple[AbsolutePath, ...], BeforeValidator(_listed)] = ()
    allowed_domains: Texts = ()
    ports: Annotated[tuple[Annotated[int, Field(ge=1, le=65535)], ...], BeforeValidator(_listed)] = ()
    test_paths: Texts = ()
    approvers: Texts = ()
    reviewers: Texts = ()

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
            if not _NAME.fullmatch(name):
                raise ValueError(f"{name!r} names files and labels, so use letters, digits, '.', '_' and '-' only")
        return {name: project.model_copy(update={"name": name}) for name, project in projects.items()}

    def project(self, name: str) -> Project:
        """By its name, or by its `repo`."""
        by_repo = (each for each in self.projects.values() if (each.repo or "").casefold() == name.casefold() != "")
        if found := self.projects.get(name) or next(by_repo, None):
            return found
        known = f"Use one of: {', '.join(self.projects)}." if self.projects else "Run `army init` in its repository."
        raise ConfigError("unknown_project", f"There is no project named {name!r}.", known)


class _Loader(yaml.SafeLoader):
    """Keeps every value but null as it was typed, so that `base: 1.10`, `test: true` and `PIN: 0123` stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: set[str] = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is there twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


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
        problem = f"{line}: {error.problem}."
        fix = "Correct that line: indent with spaces, give each key once, and quote a value that has ': ' in it."
    except yaml.YAMLError:
        problem, fix = " is not UTF-8 text.", "Save it as UTF-8."
    except ValidationError as error:
        problem, fix = _explain(error)
    raise ConfigError("bad_config", f"{file}{problem}", fix)


def _explain(error: ValidationError) -> tuple[str, str]:
    from difflib import get_close_matches

    first = error.errors()[0]
    path = [str(part) for part in first["loc"]]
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
