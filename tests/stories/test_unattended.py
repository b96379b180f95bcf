"""Stopping, holds, budgets and housekeeping: what a month without a person brings."""

import os
import signal
import subprocess
import time
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pytest
from support.cast import FIX, SHOP, USAGE, Act, accept, changes, deliver, issue_of
from support.model import expired_login, subscription, usage_limit
from support.processes import descendants, is_alive
from support.world import BIN, eventually

from army.core.errors import ArmyError
from army.core.jobs import AgentResult, Quota
from army.ops.trial import try_base
from army.pipeline import holds
from army.pipeline.status import holds_in_force, today


def held(cause, resets_at=None):
    return Act(result=AgentResult(ending="held", cause=cause, reason=f"the {cause} failed", resets_at=resets_at))


def causes(world):
    return [hold.cause for hold in holds_in_force(world.army)]


@pytest.fixture
def wait(monkeypatch):
    """Lets that many seconds pass on the clock. The ledger's stamps follow it too."""

    def skip(seconds):
        monkeypatch.setattr(time, "time", lambda clock=time.time: clock() + seconds)

    return skip


# Stopping.


@pytest.mark.parametrize("how", ["PAUSE", "SIGTERM"])
def test_a_stop_ends_the_real_agent_records_its_cost_and_keeps_its_work(make_world, how):
    world = make_world(real=True)
    world.configure(limits={"attempts": 1})
    world.worker.will(deliver({"totals.py": FIX}, hangs=True), deliver({"NEWS": "Fixed\n"}))
    issue = world.open_issue()
    with subprocess.Popen([BIN / "army-dispatch", "--live"]) as dispatcher:
        assert world.cast.hanging.wait(60)
        agents = descendants(dispatcher.pid)
        world.pause() if how == "PAUSE" else dispatcher.send_signal(signal.SIGTERM)
        dispatcher.wait(60)

    assert agents and eventually(lambda: not any(map(is_alive, agents)))
    (stopped,) = world.lines("stopped")
    assert (stopped["outcome"], stopped["cost_usd"] > 0) == ("stopped", True)

    world.resume()
    world.tick()

    assert world.state(issue) == "awaiting-approval"
    assert world.read("army/issue-1", "totals.py") == FIX


@pytest.mark.slow
def test_a_pause_stops_a_check_and_then_nothing_is_written(world):
    world.configure(project={"test": "sleep 600"})
    issue = world.open_issue()
    with world.dispatching():
        eventually(lambda: "sleep" in descendants().values())
        world.pause()
    ledger = world.home.ledger.read_bytes()
    world.open_issue()
    world.tick()
    assert (world.home.ledger.read_bytes(), world.lines("checked")) == (ledger, [])
    assert (world.state(issue), world.status(issue)["next"]["who"]) == ("review", "person")


@pytest.mark.slow
def test_an_approval_is_refused_while_paused_and_an_earlier_one_waits(world):
    world.worker.will(deliver({"NEWS": "More\n"}))
    first, second = world.ready(), world.ready()
    world.record_approval(first)
    world.pause()
    with pytest.raises(ArmyError, match="nothing was recorded"):
        world.record_approval(second)
    base = world.head()
    world.do("run_quick_steps", first)
    world.tick()
    assert world.head() == base

    world.resume()
    world.tick()
    assert (world.state(first), world.state(second)) == ("done", "awaiting-approval")


@pytest.mark.parametrize(
    ("deed", "state"),
    [
        (lambda world, issue: world.forge.close_issue(issue, completed=False), "cancelled"),
        (lambda world, issue: world.unlabel(issue, "auto-eligible"), "cancelled"),
        (lambda world, issue: world.label(issue, "army/hold"), "held"),
        (lambda world, issue: world.do("cancel", issue, "mei"), "cancelled"),
    ],
    ids=["close", "unlabel", "hold", "cancel"],
)
def test_a_person_can_stop_a_run(any_world, deed, state):
    world = any_world
    world.worker.will(deliver(hangs=True))
    issue = world.open_issue()
    with world.dispatching():
        assert world.cast.hanging.wait(60)
        deed(world, issue)
    assert (world.state(issue), world.lines("stopped")[0]["outcome"]) == (state, "stopped")
    assert (world.head("army/issue-1"), world.army.project("shop").workspace.names()) == (None, [])


def test_a_held_task_goes_on_from_its_work_after_a_retry(world):
    world.worker.will(deliver({"totals.py": FIX}, hangs=True), deliver({"NEWS": "Fixed\n"}))
    issue = world.open_issue()
    with world.dispatching():
        assert world.cast.hanging.wait(60)
        world.do("hold", issue)
    world.do("retry", issue, "mei")
    world.tick()
    assert (world.state(issue), world.read("army/issue-1", "totals.py")) == ("awaiting-approval", FIX)


# Side by side.


@pytest.mark.slow
def test_several_dispatchers_never_do_a_step_twice(any_world):
    world = any_world
    world.worker.usually = lambda prompt: deliver({f"note-{issue_of(prompt)}": "x"})
    issues = [world.open_issue() for _ in range(3)]
    with world.dispatching(), world.dispatching(), world.dispatching():
        pass
    for issue in issues:
        world.record_approval(issue)
    with world.dispatching(), world.dispatching():
        for issue in issues:
            world.do("run_quick_steps", issue)
    world.tick()

    assert [world.state(issue) for issue in issues] == ["done"] * 3
    assert (len(world.lines("started")), len(world.lines("merged"))) == (9, 3)
    assert world.git("rev-list", "--count", "main") == "4"


@pytest.mark.slow
def test_a_merge_does_not_queue_behind_a_worker(world):
    world.configure(concurrency=1)
    first = world.ready()
    world.configure(poll_seconds=600)
    world.worker.will(deliver(hangs=True))
    world.open_issue()
    with world.dispatching(watch=True):
        assert world.cast.hanging.wait(60)
        world.record_approval(first)
        eventually(lambda: world.lines("ended"))
    assert world.state(first) == "done"


@pytest.mark.slow
def test_a_failing_project_does_not_stop_the_others(world):
    world.projects = {"gone": {"repo": "acme/gone"}} | world.projects
    world.configure()
    issue = world.open_issue()
    assert list(world.tick(failing=True).agenda.failures) == ["gone"]
    assert world.state(issue) == "awaiting-approval"


def test_a_resident_dispatcher_takes_up_a_good_edit_and_survives_a_broken_one(world):
    world.configure(concurrency=1)
    with world.dispatching(watch=True) as dispatcher:
        world.configure(models={"pm": "haiku"})
        eventually(lambda: dispatcher.army.settings.models.pm == "haiku")
        forge = world.forge
        world.home.registry.write_text("projects: [")
        forge.create_issue("key", "Totals ignore refunds", "", ["auto-eligible"])
        eventually(lambda: world.lines("reviewed"))
    assert world.pm.models == ["haiku"]


# Holds.


@pytest.mark.slow
@pytest.mark.parametrize(("reply", "cause"), [(usage_limit(2**31 - 1), "usage_limit"), (expired_login(), "login")])
def test_the_real_claude_at_a_wall_is_run_once_and_not_again(make_world, tmp_path, reply, cause):
    world = make_world(real=True)
    world.model.script = lambda _: reply
    world.configure(**subscription(world.model, world.settings["claude"], tmp_path), concurrency=1)
    issues = [world.open_issue(), world.open_issue()]
    for _ in range(3):
        world.tick()
    assert (len(world.lines("started")), causes(world)) == (1, [cause])
    assert [world.state(issue) for issue in issues] == ["triage"] * 2


@pytest.mark.slow
def test_a_usage_limit_keeps_the_work_lets_merges_go_on_and_ends_at_its_reset(world, wait):
    world.configure(limits={"attempts": 1})
    first = world.ready()
    limit = replace(held("usage_limit", time.time() + 3600).result, usage=USAGE)
    world.worker.will(deliver({"HALF": "done\n"}, result=limit), deliver({"REST": "done\n"}))
    second = world.open_issue()
    world.tick()
    world.approve(first)
    assert (world.state(first), world.state(second), world.worker.runs) == ("done", "ready", 2)
    assert world.reason(second) == "the usage_limit failed"

    wait(3500)
    world.tick()
    assert world.worker.runs == 2
    wait(200)
    world.tick()

    assert {"HALF", "REST"} <= set(world.files(f"army/issue-{second}"))
    assert [line["cause"] for line in world.lines("lifted")] == ["usage_limit"]


@pytest.mark.slow
def test_an_outage_is_tried_less_and_less_often_and_spends_no_attempt_or_run(world, wait):
    world.configure(limits={"attempts": 1, "day_runs": 3})
    world.pm.will(*[held("api")] * 4)
    issue = world.open_issue()
    waits = []
    for _ in range(4):
        world.tick()
        world.tick()
        waits.append(round((world.lines("held")[-1]["until"] - time.time()) / 60))
        wait(waits[-1] * 60)
    world.tick()
    assert (waits, world.pm.runs, world.state(issue)) == ([1, 2, 4, 8], 5, "awaiting-approval")


@pytest.mark.slow
def test_a_persons_retry_lifts_a_hold(world):
    world.pm.will(held("login"))
    issue = world.open_issue()
    world.tick()
    assert world.status(issue)["next"]["who"] == "person"
    world.do("retry", issue, "mei")
    world.tick()
    assert (world.state(issue), causes(world)) == ("awaiting-approval", [])


def test_nothing_starts_above_quota_percent(world, wait):
    quota = Quota(percent=85, resets_at=time.time() + 3600)
    world.pm.will(Act(result=AgentResult(ending="done", usage=USAGE, output=accept().output, quota=quota)))
    issue = world.open_issue()
    world.tick()
    assert (world.state(issue), world.worker.runs, causes(world)) == ("ready", 0, ["quota"])
    wait(3601)
    world.tick()
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.slow
def test_a_low_disk_holds_until_there_is_room(world, monkeypatch):
    issue = world.open_issue()
    with monkeypatch.context() as full:
        full.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=5 * 2**20))
        world.tick()
        world.tick()
    assert (world.pm.runs, len(world.lines("held"))) == (0, 1)
    assert "5 MB" in world.reason(issue)
    world.tick()
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.slow
def test_a_set_up_that_fails_on_the_base_holds_the_project_until_the_base_changes(world):
    world.configure(limits={"attempts": 1}, project={"setup": "ls lockfile"})
    issue = world.open_issue()
    world.tick()
    world.tick()
    assert (world.worker.runs, len(world.lines("held")), world.state(issue)) == (0, 1, "ready")
    assert "`ls lockfile` fails on main" in world.reason(issue)

    world.push("main", {"lockfile": ""})
    world.tick()
    assert (world.state(issue), world.army.ledger.holds()) == ("awaiting-approval", [])


def test_a_set_up_that_was_cured_outside_the_repository_is_tried_again_by_the_doctors_trial(world, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    world.configure(project={"setup": f"ls {tools}/installed", "readable": [str(tools)]})
    issue = world.open_issue()
    world.tick()
    assert world.status(issue)["next"]["who"] == "person"

    (tools / "installed").touch()
    try_base(world.army, "shop")
    world.tick()
    assert world.state(issue) == "awaiting-approval"


# Budgets. Each of the cast's runs costs $0.25.


@pytest.mark.parametrize("limit", [{"day_runs": 2}, {"day_usd": 0.5}])
def test_a_days_cap_holds_until_the_next_day(world, wait, limit):
    world.configure(limits=limit)
    issue = world.open_issue()
    world.tick()
    world.tick()
    assert (len(world.lines("started")), causes(world)) == (2, ["day_cap"])
    assert next(iter(limit)) in world.reason(issue)
    wait(24 * 3600)
    world.tick()
    assert (world.state(issue), causes(world)) == ("awaiting-approval", [])


@pytest.mark.parametrize(
    ("now", "midnight"),
    [("2026-03-29T01:00+01:00", "2026-03-30T00:00+02:00"), ("2026-10-25T01:00+02:00", "2026-10-26T00:00+01:00")],
)
def test_a_day_ends_at_midnight_though_the_machines_clocks_change_in_it(world, now, midnight):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        patch.setattr(time, "time", datetime.fromisoformat(now).timestamp)
        time.tzset()
        ends_at = today(world.army).ends_at
    time.tzset()
    assert ends_at == datetime.fromisoformat(midnight).timestamp()


@pytest.mark.slow
def test_a_cap_that_was_raised_is_not_shown_as_reached_before_the_next_tick(world):
    world.configure(limits={"day_usd": 0.5})
    issue = world.open_issue()
    world.tick()
    assert "raise it" in world.reason(issue) and holds_in_force(world.army)

    world.configure(limits={"day_usd": 5})

    assert (world.view(issue).step.do, holds_in_force(world.army)) == ("launch", [])


@pytest.mark.slow
def test_a_tasks_budget_cuts_its_runs_and_only_a_person_resets_it(world, wait):
    world.configure(limits={"task_usd": 0.7, "run_usd": 0.4})
    world.auditor.will(changes())
    world.worker.will(deliver({"totals.py": FIX}))
    issue = world.open_issue()
    world.tick()
    wait(24 * 3600)
    world.tick()
    assert [round(line["budget_usd"], 2) for line in world.lines("started")] == [0.4, 0.4, 0.2]
    assert (world.state(issue), "task_usd" in world.reason(issue)) == ("blocked", True)

    world.do("retry", issue, "mei")
    world.tick()
    assert world.state(issue) == "awaiting-approval"


def test_running_agents_reserve_their_budgets_against_the_day(world):
    world.configure(concurrency=4, limits={"day_usd": 15, "run_usd": 10})
    world.pm.usually = lambda _: accept(hangs=True)
    for _ in range(4):
        world.open_issue()
    with world.dispatching(watch=True):
        eventually(lambda: world.pm.runs == 2)
        polled = world.army.tick_file.stat().st_mtime_ns
        eventually(lambda: world.army.tick_file.stat().st_mtime_ns != polled)
    assert [line["budget_usd"] for line in world.lines("started")] == [10, 5]


# GitHub.


@pytest.mark.slow
def test_an_idle_repository_costs_one_request_and_no_quota(github_world):
    world, hub = github_world, github_world.hub
    world.configure(poll_seconds=600)
    world.approve(world.ready())
    world.tick()
    requests, quota = len(hub.requests), hub.quota_used
    world.tick()
    assert (len(hub.requests) - requests, hub.quota_used - quota) == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("after", [False, True])
def test_a_hiccup_costs_no_tick(github_world, after):
    world = github_world
    world.configure(poll_seconds=600)
    for write in ("POST .*/pulls", "POST .*/comments", "PUSH"):
        world.hub.fail(write, after=after)
    issue = world.ready()
    assert (len(world.repo.pulls), len(world.repo.issues[issue].comments), world.worker.runs) == (1, 1, 1)


def test_a_rate_limit_silences_later_ticks_too(github_world, wait):
    world = github_world
    issue = world.open_issue()
    world.hub.limit("primary", 3000)
    world.tick(failing=True)
    requests = len(world.hub.requests)
    world.hub.heal()
    assert world.tick(failing=True).agenda.failures["shop"].code == "forge_rate_limited"
    assert len(world.hub.requests) == requests
    wait(3100)
    world.tick()
    assert world.state(issue) == "awaiting-approval"


@pytest.mark.parametrize("fate", ["deleted", "transferred"])
def test_an_issue_that_is_gone_ends_its_task(github_world, fate):
    world = github_world
    issue = world.ready()
    other = world.hub.create_repo("acme/other", {"README": ""})
    world.repo.delete_issue(issue) if fate == "deleted" else world.repo.transfer_issue(issue, other)
    world.tick()
    assert ([line["state"] for line in world.lines("ended")], world.repo.pulls[0].state) == (["cancelled"], "closed")


@pytest.mark.slow
def test_a_project_that_moves_to_another_forge_does_not_take_a_stranger_for_its_task(github_world):
    world = github_world
    issue = world.ready()
    world.repo = world.hub.create_repo("acme/store", SHOP)
    unrelated = world.repo.open_issue("Another matter", "", labels=())
    world.configure(project={"repo": "acme/store"})
    world.tick()
    assert (unrelated, world.lines("ended")[0]["reason"]) == (issue, "the project's forge no longer has the issue")
    assert (world.forge.issue(unrelated).labels, world.forge.issue(unrelated).comments) == ((), ())


@pytest.mark.slow
def test_a_renamed_repository_still_merges(github_world):
    issue = github_world.ready()
    github_world.repo.rename("acme/store")
    github_world.approve(issue)
    assert github_world.read("main", "totals.py") == FIX


# Housekeeping.


def test_old_logs_go_but_not_an_open_tasks_or_anyone_elses(world):
    done = world.ready()
    world.approve(done)
    world.worker.will(deliver({"NEWS": "More\n"}))
    waiting = world.ready()
    (world.home.log / "cron.log").write_text("mine")
    for path in [*world.home.log.rglob("*"), world.home.run / "logs-aged"]:
        os.utime(path, (0, time.time() - 31 * 24 * 3600))
    assert list(world.home.task_log("shop", done).iterdir())
    ledger = world.home.ledger.read_bytes()

    world.tick()

    assert not world.home.task_log("shop", done).exists()
    assert list(world.home.task_log("shop", waiting).iterdir())
    assert ((world.home.log / "cron.log").read_text(), world.home.ledger.read_bytes()) == ("mine", ledger)


def test_holds_for_the_set_up_of_two_targets_stand_side_by_side(world):
    for target in ("main", "army/plan-1", "main"):
        holds.place(world.army, "setup", "it fails", project="shop", subject=target)
    assert [hold.subject for hold in holds_in_force(world.army)] == ["main", "army/plan-1"]
    assert len(world.lines("held")) == 2


@pytest.mark.slow
def test_a_refusal_that_has_passed_is_not_written_as_the_outcome(github_world):
    world = github_world
    issue = world.ready()
    world.hub.fail("PATCH .*/pulls/", status=403)
    assert world.do("cancel", issue, "mei").step.state == "blocked"
    world.tick()
    assert (world.reason(issue), "army/cancelled" in world.forge.issue(issue).labels) == ("mei cancelled it", True)
