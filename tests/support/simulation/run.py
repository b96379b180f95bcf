"""The simulation's loop: open issues, let a dispatcher tick in a process of its own, and let the person decide."""

import os
import signal
import time
import traceback
from collections import Counter

# What a dispatcher imports late is imported here, once, and not again by each of its forks.
import github  # noqa: F401

from army.pipeline import holds, outbox, starting, status  # noqa: F401
from army.pipeline.dispatch import Dispatcher
from army.switch import pause_reason
from army.workspace import publish_gate  # noqa: F401
from support.github.model import Refusal
from support.simulation import promises
from support.simulation.agents import TEST, Agents
from support.simulation.dice import Dice
from support.simulation.machines import Machines
from support.simulation.outages import Outages
from support.simulation.person import Person

AT_ONCE = 4
"""Open tasks. Each merge moves the base under the others."""
LONGEST_TICK_SECONDS = 300
MOST_IDLE_TICKS = 60
"""In a row, without a task ending."""


class Simulation:
    def __init__(self, world, chat, seed):
        self.world, self.chat, self.dice = world, chat, Dice(seed)
        self.agents, self.machines = Agents(world, self.dice), Machines(world)
        if seed % 2:
            self.machines.join()
        self.outages = Outages(world, chat, self.dice, self.machines)
        self.person = Person(world, chat, self.dice, self.outages)
        self.child, self.killed, self.progress = None, set(), 0
        world.configure(sandbox=False, concurrency=promises.CONCURRENCY, limits=promises.LIMITS, project={"test": TEST})
        world.hub.check_replies = False
        world.hub.on_write = self._disturb
        holds.FIRST_WAIT_SECONDS = 0.25  # In place of a minute.

    def run(self, tasks):
        """How the tasks ended, and the faults that they met."""
        world, opened, ended, idle = self.world, 0, 0, 0
        while ended < tasks or self.outages.current:
            while opened < min(ended + AT_ONCE, tasks):
                world.open_issue(f"Task {(opened := opened + 1)}")
            self.progress = opened / tasks
            self._round()
            before, ended = ended, len(world.army.ledger.ended_tasks())
            idle = 0 if ended > before else idle + 1
            assert idle < MOST_IDLE_TICKS, [view.step for view in status.survey(world.army).views]
        self.dice.stormy = False
        self._round()  # The last cards and notices.

        lines, cut_off = world.lines(), self.machines.cut_off()
        self.dice.faults["job on a lost machine"] = len(cut_off)
        promises.merges_were_cleared(world, self.person.approved)
        promises.nothing_happened_twice(world, tasks)
        promises.caps_were_kept(lines)
        promises.no_run_was_paid_for_twice(lines, self.agents.bill(), self.killed, cut_off)
        promises.lost_machines_cost_no_attempt(lines, cut_off)
        promises.each_failure_was_told_once(lines, self.chat.messages, self.outages.past)
        return Counter(line["state"] for line in world.lines("ended")), self.dice.faults + _faults_in(lines)

    def _round(self):
        is_whole = self._tick()
        self.person.read_chat()
        army_could_tell = is_whole and not (self.outages.current and self.outages.current.stops_cards)
        if army_could_tell:
            self.chat.an_hour_passes()  # Until then Feishu itself drops a message that is sent again.
        views = status.survey(self.world.army).views
        assert all(view.step.who and view.step.why for view in views)
        self.person.take_turns(views, army_could_tell=army_could_tell)
        if is_whole:
            self.outages.tick_ended()
        if waits := [view.step.hold.until - time.time() for view in views if view.step.hold]:
            time.sleep(min(max(*waits, 0), 1))

    def _disturb(self, when, request):
        if self.dice.one_in(60, f"502 {when} a write"):
            raise Refusal(502, "Server Error")
        if self.child and self.dice.one_in(150):
            self._kill()
        elif self.child:
            self.outages.perhaps_begin(self.progress)

    def _kill(self):
        if (child := self.child) and child not in self.killed:
            self.killed.add(child)
            self.dice.faults["kill -9"] += 1
            os.kill(child, signal.SIGKILL)

    def _tick(self):
        """Whether it was neither killed nor paused."""
        world, seed = self.world, self.dice.random()
        if self.dice.one_in(25, "rate limit"):
            world.hub.limit("secondary", 0.1)
        began, kill_after = time.monotonic(), self.dice.random() if self.dice.one_in(8) else LONGEST_TICK_SECONDS
        if (child := os.fork()) == 0:
            self.dice.seed(seed)
            os._exit(self._dispatch())
        self.child = child
        while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if time.monotonic() - began > kill_after:
                self._kill()
            time.sleep(0.02)
        self.child = None
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert time.monotonic() - began < LONGEST_TICK_SECONDS, "A tick did not end."
        assert code in (0, -signal.SIGKILL), "The dispatcher crashed."
        self.dice.faults["pause"] += (was_paused := bool(pause_reason()))
        world.resume()
        return code == 0 and not was_paused

    def _dispatch(self):
        """Its exit code."""
        try:
            dispatcher = Dispatcher(self.world.army)
            dispatcher.run()
            outbox.flush()
            crashes = [each for each in dispatcher.agenda.failures.values() if each.code in ("crashed", "no_progress")]
            assert not crashes
        except BaseException:
            traceback.print_exc()
            return 1
        return 0


def _faults_in(lines):
    """Those that only the ledger has counted."""
    faults = Counter()
    for line in lines:
        is_red_merge = line["event"] == "checked" and (line["kind"], line["outcome"]) == ("merge", "fail")
        faults["failed or lost run"] += line["event"] == "stopped" and line["result"] == "fail"
        faults["usage limit"] += line["event"] == "held" and line["cause"] == "usage_limit"
        faults["conflict"] += "conflicts" in line
        faults["joined the queue"] += line["event"] == "joined_queue"
        faults["failed together"] += is_red_merge and "conflicts" not in line
        faults["refused write"] += line["event"] in ("stalled", "warned")
    return faults
