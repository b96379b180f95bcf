"""Evals on disk: `data/evals/PROJECT/N/plan.json`, and beside it a folder for each task."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from army.core.errors import ArmyError
from army.evals.values import PastTask, Plan, Result
from army.home import Home, replace_file

Value = TypeVar("Value")


def evals_root(home: Home, project: str) -> Path:
    return home.data / "evals" / project


def read(kind: type[Value], file: Path) -> Value | None:
    try:
        return TypeAdapter(kind).validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise ArmyError("eval.eval_damaged", file=file) from None


def write(value: object, file: Path) -> None:
    replace_file(file, TypeAdapter(type(value)).dump_json(value, indent=1).decode())


@dataclass(frozen=True)
class TaskFiles:
    folder: Path

    @property
    def installation(self) -> Path:
        """The task's private home. It is removed once there is a result."""
        return self.folder / "home"

    @property
    def ledger(self) -> Path:
        return self.folder / "runs.jsonl"

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def transcripts(self) -> Path:
        """The one task's folder in `log`, with the logs of its checks too."""
        return next(self.log.glob("*/1"), self.log)

    @property
    def unscored(self) -> Path:
        """Once this exists no agent runs again, so the real tests may come into the installation."""
        return self.folder / "unscored.json"

    @property
    def result(self) -> Path:
        return self.folder / "result.json"

    @property
    def own_diff(self) -> Path:
        return self.folder / "army.diff"

    @property
    def real_diff(self) -> Path:
        return self.folder / "real.diff"


@dataclass(frozen=True)
class Eval:
    project: str
    number: int
    folder: Path
    plan: Plan

    @property
    def tasks(self) -> list[PastTask]:
        return self.plan.search.tasks

    @cached_property
    def results(self) -> dict[str, Result]:
        """By commit, as they were when first asked for."""
        found = {task.commit: read(Result, self.files(task).result) for task in self.tasks}
        return {commit: result for commit, result in found.items() if result}

    @property
    def unfinished(self) -> list[PastTask]:
        return [task for task in self.tasks if task.commit not in self.results]

    def files(self, task: PastTask) -> TaskFiles:
        return TaskFiles(self.folder / task.commit[:12])

    def task(self, commit: str) -> PastTask:
        """By the start of its commit."""
        found = [task for task in self.tasks if task.commit.startswith(commit.lower())]
        if len(found) != 1:
            raise ArmyError("eval.unknown_commit", commit=commit, project=self.project, number=self.number)
        return found[0]


def load(home: Home, project: str, number: int) -> Eval:
    folder = evals_root(home, project) / str(number)
    if not (plan := read(Plan, folder / "plan.json")):
        raise ArmyError("eval.unknown_eval", project=project, number=number)
    return Eval(project, number, folder, plan)


def load_all(home: Home, project: str) -> list[Eval]:
    """Oldest first."""
    names = (file.parent.name for file in evals_root(home, project).glob("*/plan.json"))
    return [load(home, project, number) for number in sorted(int(name) for name in names if name.isdecimal())]


def create(home: Home, project: str, plan: Plan) -> Eval:
    """The caller holds the project's eval lock."""
    taken = (int(path.name) for path in evals_root(home, project).glob("*") if path.name.isdecimal())
    number = max(taken, default=0) + 1
    write(plan, evals_root(home, project) / str(number) / "plan.json")
    return load(home, project, number)
