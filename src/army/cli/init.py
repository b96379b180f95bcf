"""`army init`."""

from pathlib import Path
from typing import Any

import click

from army.cli.base import Command
from army.cli.registry_edit import add_project
from army.cli.screen import hang, heading, is_interactive, marked, put, quoted, styled, suggest
from army.config.schema import PROJECT_NAME, Config, Project
from army.core.errors import ArmyError, ConfigError
from army.core.jobs import CheckResult
from army.forge.connect import open_forge
from army.home import Home
from army.ops.detect.project import Detected, detect, project_name
from army.pipeline.army import Army
from army.text.escape import one_line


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

    It finds the GitHub remote, the commands and the package hosts. It only adds to projects.yaml: for a project that
    is already there, it tries the commands again.
    """
    if name is not None and not PROJECT_NAME.fullmatch(name):
        raise ConfigError("cli.usage.name", name=name, example=project_name(Path(name)))
    army = Army.open()
    found = detect(path) if worker_type == "code" else Detected(root=path, repo=None)
    entry, offered = _entry(found, local, worker_type), found.copy_files
    entry |= {key: command for key, command in (("setup", setup), ("test", test)) if command is not None}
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
        add_project(army.home.registry, name, {key: value for key, value in entry.items() if value})
        army = Army.open()
        put(*marked("good", f"Added {name} to {army.home.registry}"))
    project = army.config.project(name)
    put(*_settings(project))
    if left_out := [file for file in offered if file not in project.copy_files]:
        files = ", ".join(left_out)
        put(*marked("info", f"Checkouts will lack {files}. If the tests need that, add `copy_files: [{files}]`."))
    if not project.test and not project.is_folder:
        put(*marked("warn", "There is no test command, so nothing will be tested. Add one as `test`."))
    if found.subprojects and test is None and not known:
        folders = one_line(", ".join(found.subprojects))
        put(
            *marked("warn", f"It did not look at the projects in {folders}. Run `army init` in each, or extend `test`.")
        )
    _try(army, project)
    put(*heading("Next"), *suggest([f'army new {name} --title "What should change"', f"army run {name} ISSUE"]))


def _entry(found: Detected, local: bool, worker_type: str) -> dict[str, Any]:
    return {
        "path": found.root,
        "worker_type": None if worker_type == "code" else worker_type,
        "repo": None if local else found.repo,
        "workdir": None if found.workdir == "." else found.workdir,
        "setup": found.setup,
        "test": found.test,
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
    shown = {
        "path": str(project.path or ""),
        "forge": forge,
        "workdir": "" if project.workdir == "." else project.workdir,
        "setup": project.setup,
        "test": project.test,
        "allowed_domains": ", ".join(project.allowed_domains),
        "copy_files": ", ".join(project.copy_files),
    }
    width = max(len(key) for key, value in shown.items() if value)
    return [
        line
        for key, value in shown.items()
        if value
        for line in hang(f"  {styled(key.ljust(width), 'faint')}  ", value)
    ]


def _try(army: Army, project: Project) -> None:
    """The project stays registered whatever happens here: each cause is mended elsewhere."""
    from army.ops.trial import try_base

    opened = army.project(project.name)
    try:
        base = opened.base()
        opened.forge.create_labels()
        if not (project.setup or project.test):
            return
        put(*marked("info", f"Trying it on a clean checkout of {base}…"))
        put(*_outcome(try_base(army, project.name), base))
    except ArmyError as error:
        put(*marked("warn", f"It could not be tried. {error.text} Then run `army init` again."))


def _outcome(result: CheckResult, base: str) -> list[str]:
    if result.outcome in ("pass", "none"):
        what = f"`{result.command}`" if result.command else "The set-up"
        return marked("good", f"{what} passes on {base}, in {result.duration_s:.1f} s.")
    what = f"`{result.command}` fails on {base}" if result.outcome == "fail" else "It could not be tried"
    return [
        *marked("bad", f"{what}:"),
        *quoted("\n".join(result.tail.splitlines()[-12:]), "faint"),
        styled(f"  Log: {result.log}", "faint"),
        *hang("  ", "Repair that, or correct the project in projects.yaml; `army init` then tries again."),
    ]
