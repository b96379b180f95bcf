"""One attempt at a job on another machine, from the dispatcher's side: what goes there, and what comes back."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, Self, cast

from army.config.schema import Config, Project
from army.core.errors import ArmyError, Interrupted
from army.core.faults import is_disk_full
from army.core.jobs import ShouldStop
from army.core.record import digest
from army.git.run import GitError
from army.home import Home
from army.jobs.base import CODE_CHECKOUT, AgentRun, Prose, Result, RunResult, Site, Spec
from army.jobs.cluster import commits, copied, files, guest
from army.jobs.cluster.files import Call as Call, End, File
from army.jobs.cluster.guest import Parcel
from army.jobs.cluster.logs import Follower
from army.jobs.cluster.values import elsewhere, translated
from army.jobs.perform import offline_mirror
from army.process.locks import Lock
from army.process.supervise import POLL_SECONDS
from army.workspace.checkout import Workspace
from army.workspace.disk import remove_tree
from army.workspace.mirror import Damaged
from army.workspace.sandbox_policy import checkouts_root


class Trip(Generic[Result]):
    """`send`, then `follow` while `guest.run` runs the parcel there, then `bring_back`. All within a `with`."""

    def __init__(self, home: Home, config: Config, spec: Spec[Result], machine: str, call: Call) -> None:
        self._home, self._config, self._machine, self._call = home, config, machine, call
        self._spec: Any = spec
        self._there: End | None = None
        self._follower: Follower | None = None

    def __enter__(self) -> Self:
        _remove_old_folders(root := self._home.cache / "transfers")
        root.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=root))
        self._here = End(lambda function, *args: function(self._home, *args), self._home, folder)
        return self

    def __exit__(self, *_: object) -> None:
        remove_tree(self._here.folder)
        with suppress(Exception):  # The machine may be gone, and then clears up by itself.
            if self._follower:
                self._follower.finish()
            if self._there:
                self._call(guest.leave, self._there.folder)

    def send(self, stop: ShouldStop) -> Parcel[Result]:
        """Give the machine all that the job reads. A stop does not wait for the call that is under way."""
        thread = ThreadPoolExecutor(1)
        sending = thread.submit(self._send, files.stop_when_gone(self._here.folder))
        thread.shutdown(wait=False)
        while not (reason := stop()):
            if wait([sending], POLL_SECONDS).done:
                parcel, self._follower = sending.result()
                return parcel
        raise Interrupted(reason)

    def follow(self) -> None:
        """Copy what the job has added to its logs and its red-line records."""
        assert self._follower
        self._follower.follow()

    def bring_back(self, result: Result) -> Result:
        """The result as a job on this machine would have given it."""
        assert self._follower
        self._follower.finish()
        self._follower = None
        result = translated(result, lambda path: str(self._logs(self._home) / Path(path).name))
        return cast(Result, self._with_work(result)) if isinstance(result, RunResult) else result

    def _send(self, should_stop: ShouldStop) -> tuple[Parcel[Result], Follower]:
        spec, settings = self._spec, self._config.settings
        name = spec.job.run if isinstance(spec, Prose) else spec.site.checkout
        home, folder, account_home = self._call(guest.arrive, name)
        there = self._there = End(self._call, home, folder)
        own = guest.job_home(home, folder)
        parcel = Parcel(spec=spec, folder=folder, protected_paths=settings.protected_paths, prices=settings.prices)
        if isinstance(spec, Prose):
            parcel, logs = self._send_prose(parcel, spec, there, should_stop), own.log
        else:
            self._send_commits(spec.site.project, commits.needed_by(spec, self._home), there, should_stop)
            site = self._send_site(spec.site, account_home, there, should_stop)
            spec = self._send_brief(spec, there, should_stop) if isinstance(spec, AgentRun) else spec
            parcel, logs = replace(parcel, spec=replace(spec, site=site)), self._logs(own)
        return parcel, Follower(self._home, self._machine, self._call, logs, self._logs(self._home), own.ledger)

    def _send_commits(self, project: Project, shas: list[str], there: End, should_stop: ShouldStop) -> None:
        lock = Lock(self._home.run / "transfers" / f"{digest(self._machine, project.name)}.lock")
        commits.send(project, shas, self._here, there, should_stop, lock.turn(should_stop))

    def _send_site(self, site: Site, account_home: Path, there: End, should_stop: ShouldStop) -> Site:
        project, own = copied.send(site.project, self._here, there, should_stop), Path.home()
        readable = (
            account_home / each.relative_to(own) if each.is_relative_to(own) else each for each in project.readable
        )
        return replace(site, project=project.model_copy(update={"readable": tuple(readable)}))

    def _send_brief(self, spec: AgentRun, there: End, should_stop: ShouldStop) -> AgentRun:
        """Send the logs and the screenshots that the brief names. One that has aged out is missing there too."""
        targets: dict[str, Path] = {}
        spec = translated(spec, lambda path: str(targets.setdefault(path, there.folder / "brief" / str(len(targets)))))
        found = [File(Path(path), to, os.path.getsize(path)) for path, to in targets.items() if os.path.isfile(path)]
        files.copy(found, self._here, there, should_stop)
        return replace(spec, protected_branches=(*spec.protected_branches, *self._config.settings.protected_branches))

    def _send_prose(self, parcel: Parcel[Any], spec: Prose, there: End, should_stop: ShouldStop) -> Parcel[Any]:
        """Of its `read_dirs` the projects' checkouts travel, as commits."""
        job, code, read_dirs = translated(spec.job, str), [], []
        for project in self._config.projects.values():
            path = _code(self._home, project)
            if path in job.read_dirs:
                mirror = offline_mirror(self._home, project)
                sha = Workspace(self._home, self._config, project, mirror).open(CODE_CHECKOUT).tip
                self._send_commits(project, [sha], there, should_stop)
                code.append((theirs := elsewhere(project), sha))
                read_dirs.append(_code(there.home, theirs))
                job = replace(job, prompt=job.prompt.replace(str(path), str(read_dirs[-1])))
        transcript = guest.job_home(there.home, there.folder).log / job.transcript.name
        job = replace(job, cwd=there.folder / "empty", transcript=transcript, read_dirs=tuple(read_dirs))
        return replace(parcel, spec=Prose(job), code=tuple(code))

    def _with_work(self, result: RunResult) -> RunResult:
        if not result.work:
            return result
        assert self._there
        project, built_on = self._spec.site.project, commits.needed_by(self._spec, self._home)
        try:
            self._here.folder.mkdir(parents=True, exist_ok=True)  # The cache may have been deleted meanwhile.
            try:
                commits.fetch(project, result.work.saved, built_on, self._here, self._there)
            except (GitError, Damaged):  # The machine's mirror may have lost, meanwhile, what the work builds on.
                self._send_commits(project, built_on, self._there, lambda: None)
                commits.fetch(project, result.work.saved, built_on, self._here, self._there)
        except (GitError, Damaged, OSError) as error:
            refusal = ArmyError("travel.tree_unusable", machine=self._machine, said=str(error))
            is_the_disks = isinstance(error, OSError) or is_disk_full(error)
            return replace(result, work=None, unsaved=error if is_the_disks else refusal)
        return result

    def _logs(self, home: Home) -> Path:
        spec = self._spec
        return spec.job.transcript.parent if isinstance(spec, Prose) else home.task_log(*spec.site.ref)


def _code(home: Home, project: Project) -> Path:
    return checkouts_root(home, project) / project.name / CODE_CHECKOUT / "checkout"


def _remove_old_folders(root: Path) -> None:
    """A killed dispatcher leaves them."""
    for folder in guest.older(root.glob("*"), 24 * 3600):
        remove_tree(folder)
