"""One installation, opened: what every pipeline function works on."""

import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from army.config import credentials
from army.config.load import load_config
from army.config.schema import Config, Project
from army.core.cluster import Cluster
from army.core.decide import decide
from army.core.events import Started
from army.core.forge_types import Ref
from army.core.record import digest
from army.core.task import Task
from army.core.view import View
from army.forge.connect import open_forge
from army.home import Home
from army.ledger.store import Ledger
from army.process.locks import Lock

if TYPE_CHECKING:
    from army.jobs.base import Executor
    from army.workspace.checkout import Workspace
    from army.workspace.mirror import Mirror


class OpenProject:
    """A project with its forge, mirror and checkouts. `army status` needs only the forge, so the rest loads late."""

    def __init__(self, home: Home, config: Config, project: Project) -> None:
        self._home, self._installation = home, config
        self.config = project
        self.forge = open_forge(project, home)

    @cached_property
    def mirror(self) -> "Mirror":
        from army.workspace.mirror import Mirror

        return Mirror(self._home, self.config, self.forge.remote)

    @cached_property
    def workspace(self) -> "Workspace":
        from army.workspace.checkout import Workspace

        return Workspace(self._home, self._installation, self.config, self.mirror)

    @cached_property
    def recipe(self) -> str:
        """Of the settings that can change what a check finds."""
        keys = {"setup", "test", "workdir", "env", "copy_files", "readable", "ports", "test_network", "test_paths"}
        # Later settings count only when they are set, so that an upgrade checks no task again.
        keys |= {key for key in ("test_report", "checks", "screenshots", "services") if getattr(self.config, key)}
        return digest(self.config.model_dump(mode="json", include=keys), self._installation.settings.sandbox)

    @cached_property
    def config_digest(self) -> str:
        return digest(self.config.model_dump_json())

    @cached_property
    def repository_key(self) -> str:
        """The same for projects that share a repository, and with it their issues and their base."""
        return digest(self.forge.traits.identity)[:12]

    def base(self) -> str:
        return self.config.base or self.forge.default_branch()


class Army:
    def __init__(self, home: Home, config: Config, worker_model: str | None = None) -> None:
        self.home = home
        self.config = config
        self.worker_model = worker_model
        """What the command that is running asks for, in place of the settings' and a label's."""
        self.settings = config.settings
        self.limits = config.settings.limits
        self.ledger = Ledger(home)
        self._projects: dict[str, OpenProject] = {}

    @classmethod
    def open(cls) -> "Army":
        home = Home.from_env()
        credentials.setups()  # so that nothing that this process writes has the account's secrets
        return cls(home, load_config(home.registry))

    @cached_property
    def executor(self) -> "Executor":
        from army.jobs.connect import open_executor  # `army status` does without the jobs' imports.

        return open_executor(self.home, self.config)

    def cluster(self) -> Cluster | None:
        """As it is now. None if jobs run on this machine."""
        if not self.settings.cluster:
            return None
        from army.jobs.connect import read_cluster

        return read_cluster(self.home)

    def ref(self, project: str, issue: int) -> Ref:
        """From what a person typed: a project's name, or its `repo`."""
        return Ref(self.config.project(project).name, issue)

    def project(self, project: str) -> OpenProject:
        if project not in self._projects:
            self._projects[project] = OpenProject(self.home, self.config, self.config.project(project))
        return self._projects[project]

    def projects_in_same_repo(self, project: str) -> list[str]:
        """The projects in the same repository, this one included, in the order they are listed."""
        key = self.project(project).repository_key
        return [name for name in self.config.projects if self.project(name).repository_key == key]

    def view(self, task: Task) -> View:
        now = time.time()
        return View(task, decide(task, self.limits, now), self.limits, now)

    def lock(self, name: str) -> Lock:
        return Lock(self.home.run / f"{name}.lock")

    def task_lock(self, ref: Ref) -> Lock:
        """Held for a step, never during a job."""
        return self.lock(f"tasks/{ref}")

    def job_lock(self, owner: Ref | str) -> Lock:
        """Held by whoever runs a task's agent or check, or the taskless run with this id."""
        return self.lock(f"jobs/{owner}")

    def stop_file(self, ref: Ref) -> Path:
        """While it exists, the task's job stops, whichever process runs it. It holds the reason."""
        return self.home.run / "jobs" / f"{ref}.stop"

    def run_dir(self, run: str) -> Path:
        """What is kept of an attached agent's run: its lease and its evidence."""
        return self.home.data / "runs" / run

    @property
    def turn_lock(self) -> Lock:
        """Held by a dispatcher while one of its tasks waits for room to run. An eval starts no agent meanwhile."""
        return self.lock("turn")

    def transcript(self, run: Started) -> Path:
        if run.transcript:
            return Path(run.transcript)
        folder = self.home.task_log(*run.ref) if run.ref else self.home.log / f"_{run.purpose}"
        return folder / f"{run.run}.jsonl"

    @property
    def wake_file(self) -> Path:
        return self.home.run / "wake"

    @property
    def tick_wanted_file(self) -> Path:
        """It stays until the service next starts, so a wake-up that comes while a tick is ending starts another."""
        return self.home.run / "tick-wanted"

    @property
    def tick_file(self) -> Path:
        """Touched whenever a live dispatcher polls."""
        return self.home.run / "last-tick"

    def wake(self) -> None:
        """Have the dispatcher look now: a running one polls the one file, and systemd starts one for the other."""
        self.home.run.mkdir(parents=True, exist_ok=True)
        self.wake_file.write_text(f"{time.time()}\n")
        self.tick_wanted_file.touch()
