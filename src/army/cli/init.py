"""`army init`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import yaml

from army.agents.connect import runtimes_in_use
from army.cli.base import Command
from army.cli.registry_edit import add_project
from army.cli.screen import hang, heading, is_interactive, marked, put, styled, suggest
from army.cli.tryout import try_out
from army.config.schema import PROJECT_NAME, Config, Project, Settings
from army.core.errors import ConfigError
from army.forge.connect import open_forge
from army.home import Home
from army.ops.detect.project import Detected, detect, project_name
from army.pipeline.army import Army
from army.text.escape import one_line

_SHOWN = ("workdir", "setup", "setup_inputs", "test", "test_report", "services", "env", "allowed_domains", "copy_files")


@click.command(cls=Command)
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--name", help="The project's name, if not the folder's.")
@click.option("--local", is_flag=True, help="Keep issues and merges on this machine, even with a GitHub remote.")
@click.option("--setup", metavar="COMMAND", help="In place of the one that army finds.")
@click.option("--test", metavar="COMMAND", help="In place of the one that army finds.")
@click.option("--copy-env", is_flag=True, help="Copy untracked .env files into each checkout, without asking.")
@click.option(
    "--worker-type",
    type=click.Choice(["code", "media", "research"]),
    default="code",
    help="media and research work on a folder, with or without git.",
)
def init(
    path: Path, name: str | None, local: bool, setup: str | None, test: str | None, copy_env: bool, worker_type: str
) -> None:
    """Register the repository at PATH, and try its set-up and tests once on the base.

    It learns the commands, services and package hosts from the CI workflow, compose file, lockfiles and task runner.
    It only adds to projects.yaml: for a project that is already there, it tries the commands again.
    """
    if name is not None and not PROJECT_NAME.fullmatch(name):
        raise ConfigError("cli.usage.name", name=name, example=project_name(Path(name)))
    army = Army.open()
    found = detect(path) if worker_type == "code" else Detected(root=path, repo=None)
    entry, offered = _entry(found, local, worker_type), found.copy_files
    # What was worked out for army's own command says nothing of the person's.
    entry |= {} if setup is None else {"setup": setup, "setup_inputs": None}
    entry |= {} if test is None else {"test": test, "test_report": None}
    if known := _registered(army.config, entry, name):
        name = known.name
        put(*marked("info", f"{name} is already in {army.home.registry}, which stays as it is."))
        given = {"--local": local, "--setup": setup, "--test": test, "--copy-env": copy_env}
        given["--worker-type"] = worker_type not in ("code", known.worker_type)
        if unused := [option for option, value in given.items() if value]:
            put(
                *marked(
                    "warn", f"So {' and '.join(unused)} {'were' if unused[1:] else 'was'} not used: edit that file."
                )
            )
    else:
        name = name or project_name(path)
        if name in army.config.projects:
            raise ConfigError("cli.project_exists.other", file=army.home.registry, name=name)
        entry["copy_files"] = list(offered) if offered and (copy_env or _agrees_to_copy(offered)) else None
        add_project(
            army.home.registry,
            name,
            {key: value for key, value in entry.items() if value},
        )
        army = Army.open()
        put(*marked("good", f"Added {name} to {army.home.registry}"))
    project = army.config.project(name)
    put(*_settings(project), *_remarks(project, found, is_new=not known))
    try_out(army, project)
    put(*_what_agents_lack(army.settings))
    put(*heading("Next"), *suggest([f'army new {name} --title "What should change"', f"army run {name} ISSUE"]))


def _entry(found: Detected, local: bool, worker_type: str) -> dict[str, Any]:
    return {
        "path": found.root,
        "worker_type": None if worker_type == "code" else worker_type,
        "repo": None if local else found.repo,
        "workdir": None if found.workdir == "." else found.workdir,
        "setup": found.setup,
        "setup_inputs": list(found.setup_inputs),
        "test": found.test,
        "test_report": found.test_report,
        "services": found.needs.services,
        "env": found.needs.env,
        "allowed_domains": list(found.allowed_domains),
    }


def _registered(config: Config, entry: dict[str, Any], name: str | None) -> Project | None:
    for project in config.projects.values():
        here = project.path.resolve() == entry["path"] if project.path else project.repo == entry.get("repo")
        if here and project.workdir == (entry.get("workdir") or ".") and name in (None, project.name):
            return project
    return None


def _agrees_to_copy(files: tuple[str, ...]) -> bool:
    if not is_interactive():
        return False
    put(*marked("info", f"git does not track {', '.join(files)}. A copy is never committed, but agents can read it."))
    return click.confirm(f"{styled('?', 'good')} {styled('Do the tests need a copy?', 'strong')}", prompt_suffix=" ")


def _settings(project: Project) -> list[str]:
    forge = f"GitHub, {project.repo}" if open_forge(project, Home.from_env()).traits.is_remote else "local"
    given = project.model_dump(mode="json", exclude_defaults=True)
    shown = {"path": given.get("path"), "forge": forge} | {key: given.get(key) for key in _SHOWN}
    rows = {key: _in_one_line(value) for key, value in shown.items() if value}
    width = max(map(len, rows))
    return [line for key, text in rows.items() for line in hang(f"  {styled(key.ljust(width), 'faint')}  ", text)]


def _in_one_line(value: object) -> str:
    if isinstance(value, dict):
        braced = yaml.safe_dump(value, default_flow_style=True, width=10**6, allow_unicode=True, sort_keys=False)
        return braced.strip()[1:-1]
    return ", ".join(value) if isinstance(value, list) else str(value)


def _what_agents_lack(settings: Settings) -> Iterator[str]:
    """What would make `army run` refuse. In a cluster it is the machines that need the programs."""
    for runtime in () if settings.cluster else runtimes_in_use(settings):
        try:
            runtime.check()
        except ConfigError as error:
            yield from marked("warn", f"No agent can run yet. {error.text}")


def _remarks(project: Project, found: Detected, *, is_new: bool) -> Iterator[str]:
    """What `init` found and did not use, or looked for and did not find."""
    if left_out := [file for file in found.copy_files if file not in project.copy_files]:
        files = ", ".join(left_out)
        yield from marked("info", f"Checkouts will lack {files}. If the tests need that, add `copy_files: [{files}]`.")
    if not project.test and not project.is_folder:
        yield from marked("warn", "There is no test command, so nothing will be tested. Add one as `test`.")
    if not is_new:
        return
    if found.ci_file:
        yield from marked("info", f"It went by how {one_line(found.ci_file)} runs the tests.")
    for name, image in found.needs.without_preset.items():
        remark = f"CI also starts {name} ({image}). If the tests need it, add it to `services`, with `run` and `port`."
        yield from marked("info", one_line(remark, 400))
    if found.subprojects and project.test == found.test:
        folders = one_line(", ".join(found.subprojects))
        yield from marked(
            "warn", f"It did not look at the projects in {folders}. Run `army init` in each, or extend `test`."
        )
