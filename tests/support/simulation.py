"""Many tasks on GitHub under random faults, and the promises that must hold at the end.

The seed fixes the dice. Threads decide who rolls next, so a failure prints the ledger's path rather than replaying.
"""

import os
import random
import signal
import time
import traceback
from collections import Counter
from dataclasses import replace

from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.core.jobs import AgentResult
from army.pipeline import people, status
from army.pipeline.dispatch import Dispatcher
from army.switch import pause_reason
from support.cast import USAGE, Act, accept, ask, changes, deliver, issue_of, lgtm
from support.github.model import Refusal

LIMITS = {"rounds": 3, "attempts": 3, "run_usd": 1, "task_usd": 4, "day_usd": 10**6, "day_runs": 10**6}
CONCURRENCY = 3
AT_ONCE = 4
"""Open tasks. Each merge moves the base under the others."""
TEST = "! ls broken-* && ! ls | sed -n 's/^half-[01]-of-//p' | sort | uniq -d | grep ."
"""Two halves of one pair each pass alone, and fail together."""
RUN_ENDS = ("triaged", "submitted", "reviewed", "stopped")


class Simulation:
    def __init__(self, world, seed):
        self.world, self.dice = world, random.Random(seed)
        self.faults = Counter()
        self.approved = set()
        """The commits that the simulated person approved."""
        self.stormy, self.child = True, None
        world.configure(sandbox=False, concurrency=CONCURRENCY, limits=LIMITS, project={"test": TEST})
        world.hub.check_replies = False
        world.hub.on_write = self._disturb
        world.pm.usually = lambda _: self._or_failing(ask("Why?") if self._one_in(20) else accept())
        world.worker.usually = lambda prompt: self._or_failing(self._work(issue_of(prompt)))
        world.auditor.usually = lambda _: self._or_failing(changes() if self._one_in(7) else lgtm())

    def run(self, tasks):
        world, opened = self.world, 0
        while opened < tasks:
            for _ in range(min(AT_ONCE - len(self._labelled()), tasks - opened)):
                world.open_issue(f"Task {(opened := opened + 1)}")
            self._tick()
            self._be_the_person()
        self.stormy = False
        for _ in range(30):
            self._tick()
            if not (views := status.survey(world.army).views):
                break
            assert all(view.step.who and view.step.why for view in views)
            self._be_the_person()
        self._verify(tasks)
        return Counter(line["state"] for line in world.lines("ended"))

    def _one_in(self, odds):
        return self.stormy and self.dice.randrange(odds) == 0

    def _labelled(self):
        issues = self.world.repo.issues.values()
        return [each.number for each in issues if each.state == "open" and "auto-eligible" in each.labels]

    # The agents.

    def _work(self, issue):
        files = {f"task-{issue}.txt": str(self.dice.random())}
        files |= {"shared.txt": str(issue)} if self._one_in(6) else {}
        resolve = f"if grep -qs '<<<<<<<' shared.txt; then echo {issue} > shared.txt; fi"
        tests = f"touch broken-{issue}" if self._one_in(10) else "rm -f broken-*"
        side, pair = self.dice.randrange(2), issue // 8
        half = f"half-{side}-of-{pair}"
        pairs = f"touch {half}" if self._one_in(2) else ":"
        parts = "for n in $(ls | sed -n 's/^half-0-of-//p'); do [ ! -e half-1-of-$n ] || rm half-?-of-$n; done"
        return deliver(files, shell=f"{resolve}; {tests}; {pairs}; {parts}")

    def _or_failing(self, act):
        if self._one_in(15):
            return Act(None)
        if self._one_in(40):
            limit = AgentResult(ending="held", cause="usage_limit", reason="limit", resets_at=time.time() + 0.5)
            return Act(result=replace(limit, usage=USAGE))
        if self._one_in(50):
            return replace(act, hangs=True, meanwhile=lambda: self.world.pause())
        return act

    # The world.

    def _disturb(self, when, request):
        if self._one_in(60):
            self.faults[f"5xx {when} a write"] += 1
            raise Refusal(502, "Server Error")
        if self._one_in(150) and self.child:
            self._kill()

    def _kill(self):
        self.faults["kill -9"] += 1
        os.kill(self.child, signal.SIGKILL)

    def _tick(self):
        world, seed = self.world, self.dice.random()
        if self._one_in(25):
            self.faults["rate limit"] += 1
            world.hub.limit("secondary", 0.1)
        kill_at = time.monotonic() + (self.dice.random() if self._one_in(8) else 3600)
        if (child := os.fork()) == 0:
            try:
                self.dice.seed(seed)
                dispatcher = Dispatcher(world.army)
                dispatcher.run()
                assert not [
                    error for error in dispatcher.agenda.failures.values() if error.code in ("crashed", "no_progress")
                ]
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        self.child = child
        while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if time.monotonic() > kill_at:
                self._kill()
                break
            time.sleep(0.01)
        self.child = None
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
        self.faults["pause"] += bool(pause_reason())
        world.resume()
        if not self.stormy:
            time.sleep(0.3)  # For a short hold to run out.

    def _be_the_person(self):
        for view in status.survey(self.world.army).views:
            try:
                self._decide(view)
            except ArmyError as error:  # They will try again.
                self.faults[f"refused: {error.code}"] += 1

    def _decide(self, view):
        army, ref = self.world.army, Ref("shop", view.ref.issue)
        if view.step.action == "answer":
            people.comment(army, ref, "mei", "Because.")
        elif view.step.action == "retry":
            people.cancel(army, ref, "mei") if self._one_in(3) else people.retry(army, ref, "mei", "Once more.")
        elif view.step.action == "approve" and self._one_in(15):
            people.reject(army, ref, "mei", "Not like that.")
        elif view.step.action == "approve":
            self._perhaps_push(view)
            self.approved.add(view.sha)
            people.approve(army, ref, "mei", view.sha, source=self.dice.choice(["forge", "recent"]))
            self._perhaps_push(view)
            people.run_quick_steps(army, ref)

    def _perhaps_push(self, view):
        if self._one_in(15):
            self.faults["push around an approval"] += 1
            self.world.push(view.task.snapshot.branch, {f"by-hand-{view.ref.issue}": str(self.dice.random())})

    # The promises.

    def _verify(self, tasks):
        world, lines, where = self.world, self.world.lines(), self.world.home.ledger
        pulls, ended = world.repo.pulls, world.lines("ended")
        merged = [pull for pull in pulls if pull.merge_sha]
        passed = {line["sha"] for line in world.lines("checked") if (line["kind"], line["outcome"]) == ("test", "pass")}
        lgtms = {line["sha"] for line in world.lines("reviewed") if line["output"]["verdict"] == "LGTM"}

        assert {pull.last_head for pull in merged} <= self.approved & passed & lgtms, where
        assert set(world.git("rev-list", "main").split()[:-1]) == {pull.merge_sha for pull in merged}, where
        assert "broken-" not in world.git("log", "--name-only", "--format=", "main"), where

        for commit in world.git("rev-list", "main").split():
            pairs = [name.rpartition("-")[2] for name in world.files(commit) if name.startswith("half-")]
            assert len(pairs) == len(set(pairs)), where

        assert len({pull.branch for pull in pulls}) == len(pulls), where
        assert len({line["issue"] for line in ended}) == len(ended) == tasks, where
        assert len(merged) == sum(line["state"] == "done" for line in ended), where
        for issue in world.repo.issues.values():
            assert sum("<!-- army:status" in comment.body for comment in issue.comments) <= 1, where

        running, spent, failed, sent_back = set(), Counter(), Counter(), Counter()
        for line in lines:
            event, issue = line["event"], line["issue"]
            if event == "started":
                running.add(line["run"])
                assert len(running) <= CONCURRENCY, where
                assert spent[issue] + line["budget_usd"] <= LIMITS["task_usd"] + 0.01, where
                assert failed[issue] < LIMITS["attempts"], where
                assert line["role"] != "worker" or sent_back[issue] < LIMITS["rounds"], where
            elif event in RUN_ENDS and line["run"] not in running:  # A commit that was made late.
                assert not line.get("cost_usd"), where
            elif event in RUN_ENDS:
                running.remove(line["run"])
                spent[issue] += line.get("cost_usd", 0)
                failed[issue] = failed[issue] + (line["result"] == "fail") if event == "stopped" else 0
                self.faults["failed run"] += line["result"] == "fail"
                self.faults["usage limit"] += line["result"] == "held"
            red = event == "checked" and (line["kind"], line["outcome"]) == ("test", "fail")
            sent_back[issue] += red or (event == "reviewed" and line["output"]["verdict"] == "CHANGES")
            self.faults["conflict"] += "conflicts" in line
            self.faults["joined the queue"] += event == "joined_queue"
            together = line.get("kind") == "merge" and line.get("outcome") == "fail" and "conflicts" not in line
            self.faults["failed together"] += together
            if event in ("retried", "rejected"):
                failed[issue] = sent_back[issue] = 0
                spent[issue] *= event == "rejected"
        assert not running, where
