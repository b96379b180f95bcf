"""What a project's `services` are started with, and what its commands are told of them."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from glob import glob
from pathlib import Path

from army.config.schema import Service
from army.core.errors import ArmyError
from army.process.ports import is_listening, offer_command

_PROGRAMS = {"postgres": "initdb", "redis": "redis-server"}
_PACKAGES = {"postgres": "postgresql", "redis": "redis-server"}
_OFF_THE_PATH = ("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin")
"""Where Debian and Red Hat keep each version of PostgreSQL."""


def variables(services: Iterable[Service]) -> dict[str, str]:
    """Of two services of a kind, the first has them."""
    found: dict[str, str] = {}
    for each in services:
        if each.preset == "postgres":
            url = f"postgresql://{each.user}@127.0.0.1:{each.port}/{each.database}"
            own = {"PGHOST": "127.0.0.1", "PGPORT": str(each.port), "PGUSER": each.user, "PGDATABASE": each.database}
            found = own | {"DATABASE_URL": url} | found
        elif each.preset == "redis":
            found = {"REDIS_URL": f"redis://127.0.0.1:{each.port}"} | found
    return found


def script(name: str, service: Service, socket_directory: Path) -> str:
    """Starts the service in the working directory. Once it is ready, the socket leads to it."""
    command, ready = service.run or "", is_listening(service.port)
    if service.preset == "postgres":
        binaries = _program(name, service.preset).parent
        command = _postgres(service, binaries)
        # It listens a moment before it takes a login.
        ready = shlex.join((str(binaries / "pg_isready"), "-qh127.0.0.1", f"-p{service.port}", "-Upostgres"))
    elif service.preset == "redis":
        command = shlex.join((str(_program(name, service.preset)), "--port", str(service.port), "--save", ""))
    return f"""
        /bin/sh -c {shlex.quote(command)} &
        until {ready}; do
            # One that goes into the background listens a moment after its command has ended.
            kill -0 $! 2>/dev/null || {{ wait $! && sleep 2 && {ready} || exit 1; }}
            sleep 0.02
        done
        cd {shlex.quote(str(socket_directory))} && exec {offer_command(service.port)}"""


def _postgres(service: Service, binaries: Path) -> str:
    initdb, postgres = (shlex.quote(str(binaries / name)) for name in ("initdb", "postgres"))
    statements = [f'CREATE ROLE "{service.user}" SUPERUSER LOGIN'] if service.user != "postgres" else []
    if service.database != "postgres":
        statements.append(f'CREATE DATABASE "{service.database}" OWNER "{service.user}"')
    # -F leaves out every fsync, since the data dies with the job.
    return (
        f"{initdb} -D data -U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync >/dev/null"
        f" && printf '%s\\n' {shlex.join(statements)} | {postgres} --single -F -D data postgres >/dev/null"
        f" && exec {postgres} -F -D data -h 127.0.0.1 -p {service.port} -k ''"
    )


def _program(name: str, preset: str) -> Path:
    newest_first = sorted((each for pattern in _OFF_THE_PATH for each in glob(pattern)), key=_version, reverse=True)
    path = os.pathsep.join((*filter(os.path.isabs, os.get_exec_path()), *newest_first))
    if not (found := shutil.which(_PROGRAMS[preset], path=path)):
        raise ArmyError(
            "workbench.service_failed.missing", name=name, program=_PROGRAMS[preset], package=_PACKAGES[preset]
        )
    return Path(found).resolve() if preset == "postgres" else Path(found)  # Redis tells what it is by its name.


def _version(directory: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", directory)]
