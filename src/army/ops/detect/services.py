"""The databases that the tests need, from CI's services and the compose file, and the variables that lead to them."""

import io
import re
from dataclasses import dataclass, field
from typing import Any

from dotenv import dotenv_values

from army.ops.detect.ci import Job
from army.ops.detect.sources import Sources, items, table
from army.ops.detect.tasks import words_of

_PRESETS = {"postgres": (r"postgres|postgis|pgvector|timescale", 5432), "redis": (r"redis|valkey", 6379)}
"""With a pattern for their images, and their usual port."""
_DRIVERS = {
    "postgres": r"psycopg|asyncpg|pg8000|\"pg\"|postgres|lib/pq|jackc/pgx|@prisma/client",
    "redis": r"redis|valkey|bullmq",
}
_MANIFESTS = (
    r"pyproject\.toml|setup\.py|requirements[^/]*\.txt|package\.json|go\.mod|Cargo\.toml|pom\.xml|build\.gradle.*"
)
_COMPOSE = [
    f"{prefix}compose{kind}.{end}"
    for kind in ("", ".override")
    for prefix in ("", "docker-")
    for end in ("yaml", "yml")
]
_VARIABLE = re.compile(r"\$\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\}|\$(\w+)")


@dataclass
class Needs:
    services: dict[str, str | dict[str, object]] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    without_preset: dict[str, str] = field(default_factory=dict)
    """The images of CI's other services, by name."""


def needs_of(sources: Sources, job: Job) -> Needs:
    found, settings = Needs(env=job.variables), _env_file(sources)
    ports: set[int] = set()
    for name, service in (job.services or _composed(sources, job)).items():
        preset = _preset_of(service)
        entry = preset and _service(preset, service, settings | job.env)
        # Containers can share a port number. A job's services cannot.
        if preset and entry and (port := table(entry).get("port", _PRESETS[preset][1])) not in ports:
            ports.add(port)
            found.services[name] = entry
            found.env = _addresses(preset, name, settings) | found.env
            found.env = {variable: _on_loopback(variable, value, name) for variable, value in found.env.items()}
        elif image := service.get("image"):
            found.without_preset[name] = str(image)
    return found


def _preset_of(service: dict[str, Any]) -> str | None:
    image = str(service.get("image", "")).partition(":")[0].rpartition("/")[2]
    found = (
        preset for preset, (images, _) in _PRESETS.items() if re.fullmatch(rf"(?:{images})(?:ql|db|-stack)?", image)
    )
    return next(found, None)


def _composed(sources: Sources, job: Job) -> dict[str, dict[str, Any]]:
    """The compose services that CI starts. Without CI: those for which the project has a driver."""
    services: dict[str, dict[str, Any]] = {}
    for file in filter(None, map(sources.above, _COMPOSE)):
        for name, each in table(sources.at(".").hints(str(file.relative_to(sources.root))).get("services")).items():
            services[name] = services.get(name, {}) | table(each)
    starts = [
        words_of(each)
        for command in (*job.before, job.test)
        for each in command.behind
        if re.search(r"docker.compose.* up\b", each)
    ]
    if named := {name: each for name, each in services.items() if any(name in words for words in starts)}:
        return named
    if job.file and not starts:
        return {}
    manifests = "\n".join(map(sources.text, sources.matching(_MANIFESTS)))
    return {
        name: each
        for name, each in services.items()
        if re.search(_DRIVERS.get(_preset_of(each) or "", "(?!)"), manifests)
    }


def _service(preset: str, service: dict[str, Any], settings: dict[str, str]) -> str | dict[str, object]:
    given, usual = service.get("environment"), _PRESETS[preset][1]
    pairs = table(given).items() or (str(each).partition("=")[::2] for each in items(given))
    variables = {name: _filled(str(value or f"${name}"), settings) for name, value in pairs}
    details: dict[str, object] = {}
    if preset == "postgres":
        user = variables.get("POSTGRES_USER") or "postgres"
        details = {"user": user, "database": variables.get("POSTGRES_DB") or user}
    for mapping in items(service.get("ports")):
        if (port := re.search(rf"(\d+):{usual}\b", _filled(str(mapping), settings))) and int(port[1]) != usual:
            details["port"] = int(port[1])
    return {"preset": preset, **details} if details else preset


def _env_file(sources: Sources) -> dict[str, str]:
    """From a tracked file, so nothing here is a secret from the agents."""
    file = next(filter(None, map(sources.above, (".env.test", ".env", ".env.example", ".env.sample"))), None)
    text = sources.at(".").text(str(file.relative_to(sources.root))) if file else ""
    settings: dict[str, str] = {}
    for name, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items():
        settings[name] = _filled(value or "", settings)
    return settings


def _filled(text: str, settings: dict[str, str]) -> str:
    """With `${NAME:-default}` filled in as compose does, but never from this shell, which may hold real secrets."""
    return (
        "" if "${{" in text else _VARIABLE.sub(lambda found: settings.get(found[1] or found[3]) or found[2] or "", text)
    )


def _addresses(preset: str, service: str, settings: dict[str, str]) -> dict[str, str]:
    """The variables that name this service, where it is on this machine or in a container beside it."""
    url = re.compile(rf"{preset}[\w+]*://(?:[^/]*@)?(?:localhost|127\.0\.0\.1|{re.escape(service)})(?:[:/]|$)")
    return {
        name: value
        for name, value in settings.items()
        if url.match(value) or _on_loopback(name, value, service) != value
    }


def _on_loopback(variable: str, value: str, service: str) -> str:
    """A container finds a service by its name. A job finds it at 127.0.0.1."""
    if value == service and re.search(r"HOST|SERVER|ADDR", variable):
        return "127.0.0.1"
    return re.sub(rf"(://(?:[^/]*@)?){re.escape(service)}(?=:\d|/|$)", r"\g<1>127.0.0.1", value)
