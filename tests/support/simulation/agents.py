"""The agents, and the provider's own bill for them, which owes nothing to army's ledger."""

import json
import os
import subprocess
import time
from dataclasses import replace

from army.core.jobs import AgentResult
from support.cast import USAGE, Act, accept, ask, changes, deliver, issue_of, lgtm

TEST = "! ls broken-* && ! ls | sed -n 's/^half-[01]-of-//p' | sort | uniq -d | grep ."
"""Two halves of one pair each pass alone, and fail together."""


class Agents:
    def __init__(self, world, dice):
        self.world, self.dice = world, dice
        self._bill = world.path.with_name("bill.jsonl")  # A file, since each dispatcher is another process.
        world.pm.usually = lambda _: self._or_failing(ask("Why?") if dice.one_in(20) else accept())
        world.worker.usually = lambda prompt: self._or_failing(self._work(issue_of(prompt)))
        world.auditor.usually = lambda _: self._or_failing(changes() if dice.one_in(7) else lgtm())
        world.cast.plays = self._play

    def bill(self):
        """For each run that came to its end: how, and in which process."""
        return {line["run"]: line for line in map(json.loads, self._bill.read_text().splitlines())}

    def _play(self, job, should_stop, on_activity):
        try:
            result = self.world.cast.follow_script(job, should_stop, on_activity)
        except subprocess.CalledProcessError:
            result = AgentResult(ending="failed", usage=USAGE, reason="it could not write its files")
        with self._bill.open("a") as bill:
            bill.write(json.dumps({"run": job.run, "ending": result.ending, "process": os.getpid()}) + "\n")
        return result

    def _work(self, issue):
        dice = self.dice
        files = {f"task-{issue}.txt": str(dice.random())}
        files |= {"shared.txt": str(issue)} if dice.one_in(6) else {}
        write = "; ".join(f"echo {text} > {name} || exit" for name, text in files.items())
        resolve = f"if grep -qs '<<<<<<<' shared.txt; then echo {issue} > shared.txt; fi"
        tests = f"touch broken-{issue}" if dice.one_in(10) else "rm -f broken-*"
        pairs = f"touch half-{dice.randrange(2)}-of-{issue // 8}" if dice.one_in(2) else ":"
        parts = "for n in $(ls | sed -n 's/^half-0-of-//p'); do [ ! -e half-1-of-$n ] || rm half-?-of-$n; done"
        return deliver({}, shell=f"{write}; {resolve}; {tests}; {pairs}; {parts}")

    def _or_failing(self, act):
        if self.dice.one_in(15):
            return Act(None)
        if self.dice.one_in(40):
            limit = AgentResult(ending="held", cause="usage_limit", reason="limit", resets_at=time.time() + 0.5)
            return Act(result=replace(limit, usage=USAGE))
        if self.dice.one_in(50):
            return replace(act, hangs=True, meanwhile=self.world.pause)
        return act
