"""Finding tasks in the base's history. No model is called, and what the tests said of a commit is kept."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice

from army.core.errors import ArmyError, ConfigError
from army.core.forge_types import Ref
from army.evals import hidden_tests, history, store
from army.evals.executor import EvalExecutor
from army.evals.values import Drop, PastTask, Search
from army.git.trees import differences
from army.jobs.stop import Stop
from army.pipeline.army import Army
from army.workspace import proof
from army.workspace.copied_files import remember_secrets
from army.workspace.fetching import fetch_files

PATIENCE = 20
"""So many commits in a row that were tested in vain: older ones will hardly do better."""
OnTried = Callable[[str, PastTask | Drop], None]


@dataclass(frozen=True, kw_only=True)
class _Verdict:
    dropped: Drop | None = None
    must_pass: tuple[str, ...] | None = None


def find_tasks(army: Army, project: str, wanted: int, stop: Stop, on_tried: OnTried) -> Search:
    """The newest commits that make tasks. `on_tried` hears of each one whose tests were needed to tell."""
    finder = _Finder(army, project, stop)
    found, in_vain = finder.found, 0
    candidates = finder.candidates()
    # No issue has the number 0. Its lock keeps housekeeping away from the checkouts.
    with army.job_lock(Ref(project, 0)), ThreadPoolExecutor(army.settings.concurrency) as pool:
        while in_vain < PATIENCE and (batch := list(islice(candidates, min(wanted - len(found.tasks), PATIENCE)))):
            for (commit, _), tried in zip(batch, pool.map(lambda each: finder.examine(*each), batch), strict=True):
                on_tried(commit, tried)
                if isinstance(tried, PastTask):
                    found.tasks.append(tried)
                    in_vain = 0
                else:
                    finder.drop(tried)
                    in_vain += 1
    return found


class _Finder:
    def __init__(self, army: Army, project: str, stop: Stop) -> None:
        self._opened = army.project(project)
        self._project, self._mirror = self._opened.config, self._opened.mirror
        self._executor = EvalExecutor(army, self._project, army.home, army.config, stop)
        self._kept = army.home.cache / "evals" / project / self._opened.recipe
        self.found = Search()
        remember_secrets(self._project)

    def drop(self, why: Drop) -> None:
        self.found.dropped[why] = self.found.dropped.get(why, 0) + 1

    def candidates(self) -> Iterator[tuple[str, str]]:
        """Each commit that changes source and tests, with its parent. The others are counted as they are passed."""
        if not (head := self._opened.forge.branch_head(base := self._opened.base())):
            raise ConfigError("eval.no_base", project=self._project.name, base=base)
        self._mirror.fetch(head)
        for commit, parent in history.commits(self._mirror, head):
            if why := history.misfit(differences(self._mirror.path, parent, commit), self._project):
                self.drop(why)
            else:
                yield commit, parent

    def examine(self, commit: str, parent: str) -> PastTask | Drop:
        file = self._kept / f"{commit}.json"
        if not (verdict := store.read(_Verdict, file)):
            verdict = self._test(commit, parent)
            if verdict.dropped not in ("setup_failed", "not_fetched"):  # The network may be to blame.
                store.write(verdict, file)
        if verdict.dropped:
            return verdict.dropped
        task = history.describe(self._mirror, self._opened.forge, self._project, commit, parent)
        return replace(task, must_pass=verdict.must_pass)

    def _test(self, commit: str, parent: str) -> _Verdict:
        mirror, project = self._mirror, self._project
        try:
            for sha in (parent, commit):
                fetch_files(mirror, project, sha)
        except ArmyError as error:
            if error.code != "submodule_unavailable":
                raise
            return _Verdict(dropped="not_fetched")
        with_tests = proof.with_changes(
            mirror, parent, history.tests_among(differences(mirror.path, parent, commit), project)
        )
        found = hidden_tests.qualify(
            lambda: self._executor.test(project, 0, with_tests, approved=with_tests),
            lambda: self._executor.test(project, 0, commit, approved=commit),
        )
        return _Verdict(dropped=found) if isinstance(found, str) else _Verdict(must_pass=found)
