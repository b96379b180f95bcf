"""The forge and the ledger, read into a `Task`."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal

from army.core import plans
from army.core.clock import SLACK_SECONDS
from army.core.errors import ArmyError, ConfigError
from army.core.events import Part, Started, Submitted
from army.core.forge_types import ELIGIBLE, Issue, Progress, Ref, Snapshot
from army.core.record import Record, cycles, digest
from army.core.task import Child, Parent, Task
from army.forge.base import Reader
from army.pipeline import branch_rules, depends_on, holds, merge_queue, models, snapshots
from army.pipeline.army import Army
from army.pipeline.budget import is_outgrown
from army.pipeline.shared_reads import SharedReads
from army.switch import pause_reason

LEASE_SECONDS = 30 * 60

Source = Literal["forge", "glance", "recent", "offline"]
"""`recent` takes the last snapshot, unless the ledger shows that it is outdated. `offline` never asks the forge.

`glance` asks only about the issue's outline and the branches, and takes a whole look if they show that people have
been at work. The next poll finds what it misses.
"""


def observe(
    army: Army,
    ref: Ref,
    source: Source = "forge",
    *,
    keep: bool = False,
    seen: Snapshot | None = None,
    shared: SharedReads | None = None,
) -> Task:
    """Read all that `decide` needs to know of a task.

    `keep` saves what was read for later passes, and needs the task's lock. `seen` replaces the saved snapshot.
    """
    # The lock is looked at before the ledger: a run that ends in between must not seem lost.
    busy = army.job_lock(ref).is_held()
    look = _Look(army, ref, source, shared or SharedReads(), seen)
    task = replace(look.task(), busy=busy)
    if keep and task.snapshot != look.saved:
        snapshots.save(army.home, ref, task.snapshot)
    return task


def lease_until(army: Army, run: Started) -> float:
    """When an attached agent's claim runs out. One that was renewed in the future has: the clock went back."""
    renewed = run.at
    with suppress(FileNotFoundError):
        renewed = (army.run_dir(run.run) / "lease").stat().st_mtime
    now = time.time()
    return renewed + LEASE_SECONDS if renewed <= now + SLACK_SECONDS else now - SLACK_SECONDS


class _Look:
    def __init__(self, army: Army, ref: Ref, source: Source, shared: SharedReads, seen: Snapshot | None = None) -> None:
        self.army, self.ref, self.source, self.shared = army, ref, source, shared
        self.project = army.project(ref.project)
        self.began, self.ledger_size = time.time(), army.ledger.size()
        self.cycles = cycles(army.ledger.history(ref))
        self.record = self.cycles[-1]
        self.is_sharing = self._may_share()
        self.began = shared.began if self.is_sharing else self.began
        self.saved = seen or snapshots.load(army.home, ref)
        self.known = self.saved.related if self.saved and source in ("recent", "offline") else {}
        self.related: dict[str, Issue | None] = {}
        self.plan = Record()
        self.last_ending = -1
        """The offset at which a related task last ended, or its plan's branch moved. That may have moved the target."""

    def task(self) -> Task:
        if plans.is_reopened(self.record, self.own):
            self.record = Record()
        run, named = self.record.run, depends_on.dependencies_of(self.army, self.ref, self.record, self.own.issue.body)
        needs = [ref for ref in named if ref.project in self.army.config.projects or self.army.ledger.history(ref)]
        way_back = depends_on.find_cycle(self.army, needs, [self.ref], self._open_body)
        task = Task(
            ref=self.ref,
            snapshot=self.own,
            record=self.record,
            parent=self._parent(),
            children=self._children(),
            dependencies={ref: self._progress(ref) for ref in needs},
            unattended=tuple(filter(self._is_unattended, needs)),
            unknown=tuple(ref for ref in named if ref not in needs),
            cycle=(self.ref, *way_back) if way_back else (),
            inherits_branch=any(each.claims_branch and each.is_about(self.own.issue) for each in self.cycles),
            lease_until=lease_until(self.army, run) if run and run.handle else 0,
            recipe=self.project.recipe,
            shows_pull=not self.project.config.is_folder,
            bypass_rules=self.project.config.bypass_rules,
            paused=pause_reason(),
        )
        if not self.record.ended and self.source != "offline":
            if not (current := self._brought_up_to_date(task)):
                return _Look(self.army, self.ref, "forge", self.shared).task()
            task = branch_rules.with_standing(self.project.forge, self._with_ci(current))
        task = self._with_nodes(merge_queue.with_queue(self.army, self._with_plans_lag(task)))
        its_own = (None, holds.POLL, holds.subject_of(self.ref), digest(task.snapshot.target_head, task.recipe))
        standing = holds.standing(self.army, self.ref.project)
        return replace(
            task,
            snapshot=replace(task.snapshot, related=self.related),
            holds=tuple(hold for hold in standing if hold.subject in its_own and not is_outgrown(self.army, hold)),
            runtimes=models.runtimes_for(self.army, task) if any(hold.runtime for hold in standing) else {},
        )

    def _may_share(self) -> bool:
        """Lists pay for a plan and its subtasks. Any other task uses them only if they have been read anyway."""
        record = self.record
        if record.ended or not self.project.forge.traits.is_remote:  # A list that lags would seem to reopen it.
            return False
        self.shared.drop_outdated(self.army)
        is_subtask = bool(record.scope and record.scope.parent)
        if not record.pull:
            return is_subtask or self.shared.has(self.ref.project) or bool(self.army.ledger.children(self.ref))
        if is_subtask and self.source != "recent":
            self.shared.forget()  # A merge may rest on this look, so no part of it is older.
        return is_subtask

    def _reader(self, project: str) -> Reader:
        forge = self.army.project(project).forge
        return self.shared.reader(project, forge) if self.is_sharing else forge

    @cached_property
    def own(self) -> Snapshot:
        """The issue. Branches follow once it is known which they are."""
        if self.saved and self.source != "forge":
            return self.saved
        record = self.record
        offline = self.source == "offline" or (self.source == "recent" and record.ended)
        issue = None if offline else self._reader(self.ref.project).issue(self.ref.issue)
        last_head = record.ended.sha if record.ended else None
        if issue and (record.ended or record.is_about(issue)):
            last = self.saved if record.ended and self.saved else Snapshot(issue=issue, head=last_head)
            return replace(last, issue=issue, shown_for="", taken_at=self.began, ledger_size=self.ledger_size)
        if not (named := record.ended or record.spec or record.opened or record.scope):
            raise ArmyError("pipeline.unknown_issue", project=self.ref.project, issue=self.ref.issue)
        labels = (ELIGIBLE,) if offline and record.opened and not record.ended else ()
        issue = Issue(
            number=self.ref.issue, title=named.title, labels=labels, progress="open" if offline else "cancelled"
        )
        return Snapshot(issue=issue, head=last_head, gone=not offline, taken_at=0 if offline else self.began)

    def _brought_up_to_date(self, task: Task) -> Task | None:
        """None if the saved snapshot will not do."""
        seen, reader = task.snapshot, self._reader(self.ref.project)
        if self.own is not self.saved:
            return self._with_branches(task)
        if seen.branch != plans.branch_of(task):
            return None
        is_waiting = "open" in task.dependencies.values() or (task.parent and not task.parent.approved)
        target_may_have_moved = not is_waiting and (seen.target_head is None or self.last_ending >= seen.ledger_size)
        if self.source != "glance" and not target_may_have_moved:
            return task
        if seen.gone or not self.project.forge.traits.is_remote or (seen.pull and target_may_have_moved):
            return None
        if self.source == "glance" and reader.issue(self.ref.issue, known=seen.issue) != seen.issue:
            return None
        if self.source == "glance" and seen.targets_plan and task.review:
            # Its merge into the plan's branch is next. The plan's approval has fixed its text, which is unchanged.
            fresh = replace(seen, standing_for="", taken_at=self.began, ledger_size=self.ledger_size)
            return self._with_branches(replace(task, snapshot=fresh))
        head = reader.branch_head(seen.branch) if seen.head else None
        # Once a branch is there or on its way, the steps that need the target's head take a whole look first.
        can_wait = (seen.head or self.record.unpushed) and not target_may_have_moved
        target_head = seen.target_head if can_wait else reader.branch_head(seen.target)
        if (seen.pull and head != seen.head) or (target_head is None and not seen.targets_plan):
            return None
        glanced_at = self.began if self.source == "glance" and not seen.head else seen.glanced_at
        new = replace(seen, head=head, target_head=target_head, glanced_at=glanced_at, ledger_size=self.ledger_size)
        return self._with_base_head(task, new)

    def _with_branches(self, task: Task) -> Task:
        reader, branch, base = self._reader(self.ref.project), plans.branch_of(task), self.project.base()
        target = plans.target_of(task, base)
        head, target_head = reader.branch_head(branch), reader.branch_head(target)
        if target_head is None and target == base:
            raise ConfigError("pipeline.no_base", project=self.ref.project, base=base)
        pull = self.project.forge.pull(branch) if head or self.record.pull else None
        seen = replace(task.snapshot, base=base, branch=branch, target=target, head=head, target_head=target_head)
        return self._with_base_head(task, replace(seen, pull=pull, ci_sha=None))

    def _with_base_head(self, task: Task, seen: Snapshot) -> Task:
        about_to_start = task.dependencies and not self.record.last_run and set(task.dependencies.values()) == {"done"}
        is_wanted = about_to_start and seen.targets_plan
        base_head = self._reader(self.ref.project).branch_head(seen.base) if is_wanted else None
        return replace(task, snapshot=replace(seen, base_head=base_head))

    def _with_plans_lag(self, task: Task) -> Task:
        """Once after its dependencies have landed, or on a busy base it would never start."""
        if not (task.parent and task.snapshot.base_head and self.plan.base_taken) or self.record.last_run:
            return task
        ends = (self.army.ledger.record(ref).ended for ref in task.dependencies)
        is_due = any(ended and ended.seq > self.plan.base_taken.seq for ended in ends) and not self.plan.stall
        is_behind = is_due and task.snapshot.base_head != self.plan.base_seen
        return replace(task, parent=replace(task.parent, is_behind=is_behind))

    def _with_nodes(self, task: Task) -> Task:
        if not (cluster := self.army.cluster()):
            return task
        tags = self.project.config.runs_on
        nodes = tuple(node.name for node in cluster.fitting(tags))
        return replace(task, nodes=nodes, unplaced=None if nodes else cluster.why_none_fits(tags))

    def _with_ci(self, task: Task) -> Task:
        if not (task.head and (tested := task.check("test"))) or task.snapshot.ci_sha == task.head:
            return task
        ci = self.project.forge.ci(task.head, expected=tested.expects_ci)
        return replace(task, snapshot=replace(task.snapshot, ci=ci, ci_sha=task.head))

    def _issue(self, ref: Ref) -> Issue | None:
        key = str(ref)
        if key in self.known:
            self.related[key] = self.known[key]
        elif key not in self.related and self.source != "offline" and ref.project in self.army.config.projects:
            its_own = snapshots.load(self.army.home, ref)
            known = its_own.issue.outline if its_own else self.saved.related.get(key) if self.saved else None
            forge = self.army.project(ref.project).forge
            issue = self._reader(ref.project).issue(ref.issue, known) or forge.pull_as_issue(ref.issue)
            self.related[key] = issue.outline if issue else None
        return self.related.get(key)

    def _parent(self) -> Parent | None:
        if not (scope := self.record.scope) or not scope.parent:
            return None
        history = self.army.ledger.history(scope.parent)
        plan = self.plan = [cycle for cycle in cycles(history) if plans.covers(cycle, scope.seq)][-1]
        self.last_ending = max(self.last_ending, plan.base_taken.seq if plan.base_taken else -1)
        issue = None if plan.ended or self.record.ended else self._issue(scope.parent)
        named = plan.spec or plan.scope or plan.opened
        return Parent(
            ref=scope.parent,
            title=issue.title if issue else named.title if named else "",
            whole=plans.approved_part(plan, scope.parent),
            approved=plans.approved_part(plan, self.ref),
            dropped=bool(plan.ended or plan.cancelling) or plans.is_replaced(plan, self.ref, self.record),
            labels=issue.labels if issue else (),
            reserved=plan.reserved,
            has_branch=plan.base_taken is not None,
        )

    def _children(self) -> tuple[Child, ...]:
        children = []
        for ref in self.army.ledger.children(self.ref):
            record = [each for each in cycles(self.army.ledger.history(ref)) if each.scope][-1]
            scope, part = record.scope, plans.approved_part(self.record, ref)
            if (
                not scope
                or scope.parent != self.ref
                or not (self.record.events and plans.covers(self.record, scope.seq))
            ):
                continue
            if record.ended:
                self.last_ending = max(self.last_ending, record.ended.seq)
            elif not plans.is_replaced(self.record, ref, record):
                issue = self._issue(ref) or Issue(number=ref.issue, title=scope.title)
                part = Part(ref=ref, title=issue.title, body=issue.body, criteria=scope.criteria, after=scope.after)
            if part:
                progress: Progress = record.ended.state if record.ended else "open"
                made = tuple(event for event in record.events if isinstance(event, Submitted))
                children.append(
                    Child(
                        part=part,
                        progress=progress,
                        cost_usd=record.cost_usd,
                        has_started=record.last_run is not None,
                        submissions=made,
                    )
                )
        return tuple(children)

    def _is_unattended(self, ref: Ref) -> bool:
        issue = None if self.army.ledger.history(ref) else self._issue(ref)
        return bool(issue and issue.progress == "open" and ELIGIBLE not in issue.labels)

    def _progress(self, ref: Ref) -> Progress:
        record = self.army.ledger.record(ref)
        if record.ended:
            self.last_ending = max(self.last_ending, record.ended.seq)
            # A person who closes a task as completed has done it another way.
            by_hand = self._issue(ref) if record.ended.state == "cancelled" else None
            return "done" if by_hand and by_hand.progress == "done" else record.ended.state
        if record.is_open:
            return "open"
        issue = self._issue(ref)
        return issue.progress if issue else "cancelled"

    def _open_body(self, ref: Ref) -> str | None:
        if self._progress(ref) != "open":
            return None
        # On a remote forge, each open task's own snapshot is as good: polls keep it up to date.
        is_tracked = self.project.forge.traits.is_remote and self.army.ledger.record(ref).is_open
        if is_tracked and (its_own := snapshots.load(self.army.home, ref)):
            return its_own.issue.body
        return issue.body if (issue := self._issue(ref)) else ""
