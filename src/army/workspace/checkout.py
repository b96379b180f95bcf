"""A throwaway clone for one job.

Commands can write only what the workbench shows them of a checkout's directory. What army relies on lies beside that.
"""

import json
import os
import re
import shutil
from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from army.config.schema import Config, Project
from army.core.checks import KILLED, CheckResult
from army.core.errors import ArmyError, Interrupted
from army.core.jobs import Confinement, LeftOut, ShouldStop
from army.git.run import git
from army.home import Home, replace_file
from army.process.supervise import Exit
from army.workspace import prepared, runlog
from army.workspace.clone import Start, make_clone, name_target
from army.workspace.copied_files import copy_local_files, remember_secrets
from army.workspace.disk import remove_tree
from army.workspace.mirror import Mirror
from army.workspace.package_caches import Tools
from army.workspace.read_tree import Leftovers, Reader
from army.workspace.sandbox_policy import checkouts_root, surroundings
from army.workspace.workbench import Workbench, seen_root
from army.workspace.worker_git import Files, looking_at

_INSTALLED_PROGRAMS = (".venv/bin", "node_modules/.bin")


class Workspace:
    """One project's checkouts. All the code of an `approved` commit was written or approved by a person."""

    def __init__(
        self, home: Home, config: Config, project: Project, mirror: Mirror, approved: Collection[str] = ()
    ) -> None:
        self.approved = approved
        self.home = home
        self.config = config
        self.project = project
        self.mirror = mirror
        self._root = checkouts_root(home, project) / project.name

    @cached_property
    def surroundings(self) -> Confinement:
        """Worked out once for all the checkouts of a job."""
        return surroundings(self.home, self.config, self.project)

    def create(
        self,
        name: str,
        tip: str,
        *,
        branch: str | None = None,
        merge: str | None = None,
        resume: str | None = None,
        target: tuple[str, str] | None = None,
    ) -> "Checkout":
        self.mirror.fetch_missing(tip, *([merge] if merge else []))
        self.remove(name)
        directory = self._directory(name)
        try:
            for part in ("scratch", "home", "tools"):
                (directory / part).mkdir(parents=True)
            if self.project.worktree_base:  # It may lie inside the operator's repository.
                (self._root.parent / ".gitignore").write_text("*\n")
            start = make_clone(self.mirror, self.project, directory / "checkout", tip, branch, merge, resume)
            if target:
                name_target(self.mirror, directory / "checkout", start, *target)
            shutil.copy2(directory / "checkout/.git/index", directory / "index")
            replace_file(directory / "start.json", json.dumps(asdict(start)))
        except BaseException:
            self.remove(name)
            raise
        return Checkout(self, directory, start)

    def open(self, name: str) -> "Checkout":
        directory = self._directory(name)
        with suppress(FileNotFoundError):
            stored = json.loads((directory / "start.json").read_text())
            start = Start(**stored | {key: tuple(stored[key]) for key in ("conflicts", "submodules")})
            if (directory / "checkout").is_dir():
                return Checkout(self, directory, start)
        raise ArmyError("workbench.checkout_gone", path=directory)

    def names(self) -> list[str]:
        """Half-made ones too."""
        return sorted(path.name for path in self._root.glob("*"))

    def remove(self, name: str) -> None:
        directory = self._directory(name)
        (directory / "start.json").unlink(missing_ok=True)  # First, so that a half-removed one cannot be opened.
        remove_tree(directory)

    def _directory(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ValueError(f"{name!r} cannot name a checkout")
        return self._root / name


class Checkout:
    def __init__(self, workspace: Workspace, directory: Path, start: Start) -> None:
        self._workspace = workspace
        self._project = project = workspace.project
        self._directory = directory
        home = workspace.home
        lock = home.run / "downloads" / f"{project.name}.lock"
        self._seen_root = seen_root(directory, workspace.config.settings)
        self._stack = ExitStack()
        cache = home.cache / "downloads" / project.name
        self._tools = Tools(directory / "tools", self._seen_root / "tools", cache, lock)
        self.is_portable = workspace.config.settings.sandbox
        """Commands see it at the same path as every other, so what `setup` made in one works in another."""
        self.path = directory / "checkout"
        self.cwd = self.path / project.workdir
        self.scratch = directory / "scratch"
        self.tip = start.tip
        self.merged = start.merged
        self.conflicts = start.conflicts
        self.submodules = start.submodules
        self.resumed = start.resumed
        remember_secrets(project)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self._workspace.remove(self._directory.name)

    def seen(self, path: Path) -> Path:
        """A path in the checkout, as its commands see it."""
        return self._seen_root / path.relative_to(self._directory)

    def confinement(self) -> Confinement:
        workspace, project = self._workspace, self._project
        shared = workspace.surroundings
        tools = self._tools.env(shared.env["PATH"])
        places = (self.cwd, self.path) if project.setup else ()
        installed = dict.fromkeys(str(self.seen(place) / name) for place in places for name in _INSTALLED_PROGRAMS)
        env = (
            shared.env
            | tools
            | prepared.variables(project)
            | project.env
            | {"PATH": os.pathsep.join((*installed, tools["PATH"]))}
        )
        return replace(shared, env=env, readable=(*shared.readable, workspace.mirror.path / "objects", self.scratch))

    @cached_property
    def workbench(self) -> Workbench:
        settings, services = self._workspace.config.settings, self._project.services
        return self._stack.enter_context(Workbench(self._directory, self.confinement(), settings, services))

    def setup(self, log: Path, should_stop: ShouldStop) -> CheckResult:
        """Its outcome is unknown if a file to copy is missing, and none if there is no command."""
        result = self.prepare(log, should_stop)
        if self._project.setup or self._project.copy_files:
            with self._files() as files:
                replace_file(self._directory / "leftovers.json", json.dumps(Reader(files).leftovers()))
        return result

    def prepare(self, log: Path, should_stop: ShouldStop) -> CheckResult:
        """`setup`, for a checkout whose files will not be delivered."""
        project = self._project
        try:
            copy_local_files(project, self.path)
        except ArmyError as error:
            return CheckResult(outcome="unknown", log=str(log), tail=runlog.append(log, f"{error} {error.next}"))
        if not project.setup:
            return CheckResult(outcome="none")
        if not (project.setup_inputs and self.is_portable):
            return self._set_up(project.setup, log, should_stop)
        with self._files() as files, (environment := self._environment(files)).turn(should_stop):
            if environment.restore():
                runlog.append(log, f"$ {project.setup}\n[not run: its result was prepared from the same setup_inputs]")
                return CheckResult(outcome="pass", command=project.setup, exit_code=0, log=str(log))
            if (result := self._set_up(project.setup, log, should_stop)).outcome == "pass":
                environment.keep()
        prepared.expire(self._workspace.home)
        return result

    def _environment(self, files: Files) -> prepared.Environment:
        mirror = self._workspace.mirror
        return prepared.Environment(
            self._workspace.home,
            files,
            task=self._directory.name.partition("-")[0],  # See `jobs.base.checkout_name`.
            tree=None if self.resumed or self.merged else mirror.tree(self.tip),
            approved=[mirror.tree(sha) for sha in self._workspace.approved if not mirror.missing(sha)],
        )

    def _set_up(self, setup: str, log: Path, should_stop: ShouldStop) -> CheckResult:
        project = self._project
        self._tools.fill()
        if command := self._tools.venv_command(project, self.cwd):
            self._execute(command, runlog.Output(), should_stop, network=False)  # If it fails, pip will say why.
        if not project.setup_inputs:  # With them, `setup` may leave nothing but files.
            self.workbench.start_services(should_stop, only_presets=True)  # It may install the others.
        result = self._run(setup, log, should_stop, network=True)
        if result.outcome == "pass" and self.tip in self._workspace.approved and not (self.resumed or self.merged):
            self._tools.share()
        return result

    def run(self, command: str, log: Path, should_stop: ShouldStop, *, network: bool) -> CheckResult:
        """Run one of the project's commands beside its services. One that is overdue fails, and has no exit code."""
        self.workbench.start_services(should_stop)
        return self._run(command, log, should_stop, network=network)

    def _run(self, command: str, log: Path, should_stop: ShouldStop, *, network: bool) -> CheckResult:
        output = runlog.Output()
        try:
            ended = self._execute(command, output, should_stop, network=network)
        except Interrupted as reason:
            runlog.append(log, f"{output.text()}\n[stopped: {reason}]")
            raise
        minutes = self._workspace.config.settings.limits.check_minutes
        code = None if ended.cut == "timeout" else KILLED if ended.cut else ended.code
        ending = f"stopped at the limit of {minutes:g} minutes (check_minutes)" if code is None else f"exit {code}"
        return CheckResult(
            outcome="pass" if code == 0 else "fail",
            command=command,
            exit_code=code,
            duration_s=ended.seconds,
            log=str(log),
            tail=runlog.append(log, f"{output.text()}\n[{ended.reason or ending}]"),
        )

    def tree(self) -> str:
        """What the checkout holds now, as a tree in the mirror."""
        with self._files() as files:
            return self._tree(Reader(files))

    def hand_over(self) -> tuple[str, tuple[LeftOut, ...]]:
        """The tree, and what the worker changed that is not in it."""
        with self._files() as files:
            tree = self._tree(reader := Reader(files))
            return tree, reader.left_out(self._leftovers(), [self.tip, *([self.merged] if self.merged else [])])

    def head(self) -> str:
        # Of git's commands this one runs nothing that the checkout's configuration names.
        return git(self.path, "rev-parse", "--verify", "HEAD", env={"GIT_DIR": str(self.path / ".git")})

    def is_clean(self) -> bool:
        """Whether everything that `tree` would hold is committed."""
        with self._files() as files:
            return not Reader(files).differs_from(self.head(), self._leftovers())

    def _execute(self, command: str, output: runlog.Output, should_stop: ShouldStop, *, network: bool) -> Exit:
        if reason := should_stop():
            raise Interrupted(reason)
        ended = self.workbench.run(command, output.add, should_stop, workdir=self._project.workdir, network=network)
        if ended.cut == "stopped":
            raise Interrupted(ended.reason)
        return ended

    def _tree(self, reader: Reader) -> str:
        tree = reader.tree(self._leftovers(), self.conflicts)
        if self.merged:
            self._workspace.mirror.note_merge(tree, self.merged)
        return tree

    def _files(self) -> AbstractContextManager[Files]:
        self._workspace.mirror.create()  # If it was deleted meanwhile, the work must still be saved.
        return looking_at(self._workspace.mirror.path, self._project, self.path, self._directory / "index")

    def _leftovers(self) -> Leftovers:
        file = self._directory / "leftovers.json"
        return dict(json.loads(file.read_text())) if file.exists() else {}
