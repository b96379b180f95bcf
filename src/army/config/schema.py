"""What `projects.yaml` may hold. `bin/dev docs` makes the docstring under each key its row in the manual."""

import os
import re
from collections.abc import Collection
from math import inf
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    StringConstraints,
    field_validator as validates,
    model_validator,
)

from army.catalogue import Phrase
from army.core.errors import ConfigError
from army.core.jobs import Effort, Role
from army.core.limits import Limits

PROJECT_NAME = re.compile(r"\w[\w.-]*")
_PRESET_PORTS = {"postgres": 5432, "redis": 6379}
_REPO = re.compile(r"(?:\w+://[^/]+/|[\w.-]+@[^:]+:)?(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?")
PROJECT_URL = re.compile(r"https?://[^/]+/((?:orgs|users)/[\w.-]+)/projects/(\d+)(?:[/?#].*)?")


def _absolute(path: Path) -> Path:
    path = Path(os.path.expanduser(path))
    if not path.is_absolute():
        raise ValueError(Phrase("config.rule.absolute"))
    return path


def _inside(path: str) -> str:
    if os.path.isabs(path) or ".." in Path(path).parts:
        raise ValueError(Phrase("config.rule.inside"))
    return os.path.normpath(path)


def _owner_and_name(repo: str) -> str:
    if not (match := _REPO.fullmatch(repo)):
        raise ValueError(Phrase("config.rule.repo"))
    return match[1]


def _site_of(repo: str) -> str | None:
    """The scheme and host in a repository's URL. A name from ~/.ssh/config, such as `github-work`, is no host."""
    address = urlsplit(re.sub(r"^([\w.-]+@[^:/]+):", r"ssh://\1/", repo.strip()).lower())
    if not address.hostname or re.fullmatch(r"(www\.|ssh\.)?github\.com([-_][\w-]*)?", address.hostname):
        return address.hostname and "https://github.com"
    if address.scheme in ("http", "https"):
        return f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
    return f"ssh://{address.hostname}" if "." in address.hostname else None


def _project_url(url: str) -> str:
    if not PROJECT_URL.fullmatch(url):
        raise ValueError(Phrase("config.rule.project_url"))
    return url


def _listed(value: object) -> object:
    """`a, b` is a list too. A comma in braces belongs to a pattern."""
    return [part for part in re.split(r",(?![^{]*})", value) if part.strip()] if isinstance(value, str) else value


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(Phrase("config.rule.plain_name"))
    return name


def _variable(name: str) -> str:
    if not re.fullmatch(r"[^=\s]+", name):
        raise ValueError(Phrase("config.rule.variable"))
    return name


def _model(name: str) -> str:
    if name.endswith(":"):
        raise ValueError(Phrase("config.rule.model", prefix=name))
    return name


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .:/+-]{0,59}", name):
        raise ValueError(Phrase("config.rule.check"))
    return name


def _without_blanks(given: object, known: Collection[str]) -> object:
    """A key without a value has its default. Above all, an empty `test` is no test, and not one that passes."""
    if not isinstance(given, dict):
        return {} if given is None else given
    blank = [key for key, value in given.items() if value is None or (isinstance(value, str) and not value.strip())]
    return {key: value for key, value in given.items() if key not in blank or key not in known}


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
Model = Annotated[str, AfterValidator(_model)]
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
    pm: Model = "opus"
    worker: Model = "opus"
    auditor: Model = "sonnet"


class FallbackModels(_Section):
    """A second model for a role, used while the first one's runtime is held."""

    pm: Model | None = None
    worker: Model | None = None
    auditor: Model | None = None


class Efforts(_Section):
    pm: Effort | None = None
    worker: Effort | None = None
    auditor: Effort | None = None


class Price(_Section):
    """Dollars a million tokens. Without `cached`, a cached token costs as much as any other input."""

    input: float = Field(gt=0)
    cached: float | None = Field(default=None, ge=0)
    output: float = Field(gt=0)


class Settings(_Section):
    concurrency: int = Field(default=2, ge=1)
    """How many agents run at once. In a [cluster](cluster.md) it applies only if you set it."""
    poll_seconds: float = Field(default=30, gt=0)
    """How often a running dispatcher looks for work."""
    claude: str = "claude"
    """The Claude Code executable."""
    codex: str = "codex"
    """The Codex executable, which runs each model that starts with `codex:`."""
    billing: Literal["subscription", "api"] = "subscription"
    """With `api`, agents run on [a key, a gateway or a cloud account](models.md)."""
    sandbox: bool = True
    """With `false`, agents and tests run with all your rights."""
    language: Literal["en", "zh"] = "en"
    """The language of cards, reports and what agents write for you: `en` or `zh`."""
    models: Models = Models()
    """The model for each role."""
    fallback_models: FallbackModels = FallbackModels()
    """A second model for a role, used while the first one's agent is on hold."""
    prices: dict[str, Price] = {}
    """Dollars a million tokens for each Codex model: `{gpt-5.5: {input: 5, cached: 0.5, output: 30}}`."""
    effort: Efforts = Efforts()
    """How hard each role thinks, as in `{worker: high}`: `low`, `medium`, `high`, `xhigh` or `max`."""
    limits: Annotated[Limits, BeforeValidator(lambda given: _without_blanks(given, vars(Limits())))] = Limits()
    """See [Limits](#limits)."""
    protected_branches: Texts = ()
    """More branch patterns for the [red lines](red-lines.md) to guard."""
    protected_paths: Texts = ()
    """More paths for them to guard."""
    heartbeat_url: str | None = None
    """An address that the [watchdog](operations.md#the-watchdog) pings."""
    cluster: bool = False
    """With `true`, jobs go to the [machines that have joined](cluster.md)."""

    @property
    def most_agents(self) -> float:
        """At once. A cluster is bounded by its machines' slots, and would be wasted on the default."""
        return inf if self.cluster and "concurrency" not in self.model_fields_set else self.concurrency

    @validates("limits")
    @classmethod
    def _positive(cls, limits: Limits) -> Limits:
        for name, value in vars(limits).items():
            if not value > 0:
                raise ValueError(Phrase("config.rule.positive", name=name))
        return limits

    def models_for(self, role: Role) -> tuple[str, ...]:
        """The role's model, and its second if it has one."""
        return tuple(filter(None, (getattr(self.models, role), getattr(self.fallback_models, role))))


class Service(_Section):
    """A server that each job gets for itself: a preset, or any command with its port."""

    preset: Literal["postgres", "redis"] | None = None
    run: str | None = None
    port: int = Field(default=0, ge=1024, le=65535)
    user: Annotated[str, AfterValidator(_plain_name)] = "postgres"
    database: Annotated[str, AfterValidator(_plain_name)] = "test"

    @model_validator(mode="wrap")
    @classmethod
    def _complete(cls, given: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(given, str) and given not in _PRESET_PORTS:
            raise ValueError(Phrase("config.rule.service"))
        service = validate({"preset": given} if isinstance(given, str) else given)
        if bool(service.preset) == bool(service.run) or (service.run and not service.port):
            raise ValueError(Phrase("config.rule.service"))
        return service.model_copy(update={"port": service.port or _PRESET_PORTS[service.preset or ""]})


class Project(_Section):
    name: str = Field(default="", exclude=True)
    path: AbsolutePath | None = None
    """The top of your repository, or the folder of a media or research project."""
    repo: Annotated[str, AfterValidator(_owner_and_name)] | None = None
    """`owner/name` on GitHub, or the repository's URL. Without it, issues stay on this machine."""
    test: str | None = None
    """The command that runs the tests. Without it, you are told that nothing was tested."""
    setup: str | None = None
    """The command that installs dependencies, before the worker and the checks."""
    setup_inputs: Annotated[tuple[InnerPath, ...], BeforeValidator(_listed)] = ()
    """The files that `setup` depends on, so that its result can be [reused](checks.md#reuse-the-set-up)."""
    test_report: InnerPath | None = None
    """The JUnit XML that `test` writes, for a proof [test by test](proof.md#test-by-test)."""
    checks: dict[Annotated[str, AfterValidator(_check_name)], Annotated[str, StringConstraints(min_length=1)]] = {}
    """More commands that must pass, as `NAME: command`."""
    screenshots: str | None = None
    """A command that takes [screenshots](proof.md#screenshots)."""
    worker_type: Literal["code", "media", "research"] = "code"
    """`media` or `research` makes it a folder project."""
    base: str | None = None
    """The branch where approved changes land, if not the default branch."""
    workdir: InnerPath = "."
    """The project's folder in a monorepo. Commands run there."""
    worktree_base: AbsolutePath | None = None
    """Where checkouts are made, if not in `ARMY_HOME`."""
    merge_method: Literal["squash", "merge", "rebase"] = "squash"
    """Or `merge`, or `rebase`."""
    signoff: bool = False
    """Adds your `Signed-off-by` to army's commits and the merge."""
    department: str | None = None
    """Your own grouping. It changes nothing."""
    notes: str | None = None
    """Text that the agents get with every task."""
    env: dict[Annotated[str, AfterValidator(_variable)], Verbatim] = {}
    """Variables for the worker and the checks, as `NAME: value`."""
    test_network: bool = False
    """Gives `test` the network."""
    publish: bool = False
    """Lets the public dashboard show the repository's name and task titles."""
    copy_files: Annotated[tuple[InnerPath, ...], BeforeValidator(_listed)] = ()
    """Untracked files, such as `.env`, to copy into each checkout. They are never committed."""
    readable: Annotated[tuple[AbsolutePath, ...], BeforeValidator(_listed)] = ()
    """More paths that the sandbox may read."""
    allowed_domains: Texts = ()
    """Hosts that the worker may reach, to add a dependency."""
    ports: Annotated[tuple[Annotated[int, Field(ge=1, le=65535)], ...], BeforeValidator(_listed)] = ()
    """Ports on this machine that jobs may reach. The project then runs one job at a time."""
    services: dict[Annotated[str, AfterValidator(_plain_name)], Service] = {}
    """[Servers](workbench.md#services) that each job gets for itself."""
    test_paths: Texts = ()
    """Which files are tests, as [patterns](proof.md), if the layout is unusual."""
    approvers: Logins = ()
    """The GitHub logins whose `/army` comments count, if not everyone with write access."""
    reviewers: Logins = ()
    """GitHub logins to ask for a review once the auditor has passed the change."""
    ci_ignore: Texts = ()
    """CI checks to show but never wait for or repair. `*` is a wildcard."""
    bypass_rules: bool | None = None
    """Whether an approval merges past the [branch's rules](github.md#branch-rules). Unset, only an admin's own does."""
    github_project: Annotated[str, AfterValidator(_project_url)] | None = None
    """The URL of a [GitHub project](github.md#projects) whose cards follow the tasks."""
    runs_on: Annotated[tuple[Annotated[str, AfterValidator(_plain_name)], ...], BeforeValidator(_listed)] = ()
    """Tags that a machine of the [cluster](cluster.md) must have, all of them."""
    _site: str | None = PrivateAttr(default=None)

    @model_validator(mode="wrap")
    @classmethod
    def _keep_the_host(cls, given: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        project = validate(given)
        if project.repo and isinstance(given, dict):
            project._site = _site_of(given["repo"])
        return project

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if self.path is None and (self.repo is None or self.is_folder or self.copy_files):
            raise ValueError(Phrase("config.rule.path") if self.repo else Phrase("config.rule.place"))
        return self

    @model_validator(mode="after")
    def _has_one_server_at_a_port(self) -> Self:
        ports = [*set(self.ports), *(service.port for service in self.services.values())]
        if shared := [port for port in ports if ports.count(port) > 1]:
            raise ValueError(Phrase("config.rule.shared_port", port=shared[0]))
        return self

    @property
    def site(self) -> str | None:
        """The scheme and host that `repo` was written with, if it is a URL."""
        return self._site

    @model_validator(mode="after")
    def _has_a_test_to_report(self) -> Self:
        if self.test_report and not self.test:
            raise ValueError(Phrase("config.rule.report"))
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
                raise ValueError(Phrase("config.rule.name", name=name))
        return {name: project.model_copy(update={"name": name}) for name, project in projects.items()}

    def find(self, name: str) -> Project | None:
        """By its name, or by its `repo`."""
        by_repo = (each for each in self.projects.values() if (each.repo or "").casefold() == name.casefold() != "")
        return self.projects.get(name) or next(by_repo, None)

    def project(self, name: str) -> Project:
        if found := self.find(name):
            return found
        key = "config.unknown_project.other" if self.projects else "config.unknown_project.first"
        raise ConfigError(key, name=name, known=", ".join(self.projects))
