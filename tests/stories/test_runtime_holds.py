"""One runtime's account stops that runtime alone, and a role's second model works meanwhile."""

import time
from dataclasses import replace

import pytest
from support.cast import USAGE, Act, issue_of

from army.core.jobs import AgentResult, Quota
from army.pipeline import holds, runs
from army.pipeline.dispatch import Dispatcher

CODEX = "codex:gpt-5.5"


@pytest.fixture
def world(world):
    world.configure(concurrency=1)
    return world


def wall(cause="usage_limit"):
    return Act(result=AgentResult(ending="held", cause=cause, reason="The wall.", resets_at=time.time() + 3600))


def held(world):
    return [(hold.cause, hold.runtime) for hold in world.army.ledger.holds()]


def chat_reply(world):
    return runs.run_without_task(world.army, "chat", "pm", lambda job: replace(job, prompt="Hello"))


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["usage_limit", "login", "api", "machine"])
def test_a_hold_on_one_runtime_stops_no_run_on_the_other(world, chat, cause):
    world.configure(models={"pm": CODEX, "auditor": CODEX})
    world.worker.will(wall(cause))
    first, second = world.open_issue(), world.open_issue(labels=("auto-eligible", f"model:{CODEX}"))

    world.tick()

    assert (world.reason(first), world.state(second)) == ("The wall.", "awaiting-approval")
    assert (world.worker.models, held(world)) == (["opus", CODEX], [(cause, "claude")])
    assert "Work on claude is on hold" in [message.title for message in chat.messages]
    assert chat_reply(world).ending == "done"


@pytest.mark.slow
def test_the_quota_reserve_is_the_runtimes_too(world):
    world.configure(models={"worker": CODEX})
    quota = Quota(percent=99, resets_at=time.time() + 3600)
    world.cast.plays = lambda job, *rest: replace(
        world.cast.follow_script(job, *rest), quota=quota if job.role == "pm" else None
    )
    issue = world.open_issue()

    world.tick()

    assert (world.worker.runs, world.auditor.runs, held(world)) == (1, 0, [("quota", "claude")])
    assert "quota_percent" in world.reason(issue)
    with pytest.raises(runs.GateClosed, match="quota_percent"):
        chat_reply(world)


def test_a_hold_without_a_runtime_stops_them_all(world):
    world.configure(models={"pm": CODEX}, fallback_models={"pm": "opus"})
    holds.place(world.army, "usage_limit", "As released ledgers have it.")
    issue = world.open_issue()

    world.tick()

    assert (world.pm.runs, world.reason(issue)) == (0, "As released ledgers have it.")


def test_a_run_on_one_runtime_lifts_nothing_on_the_other(world):
    world.configure(models={"pm": CODEX})
    for runtime in ("claude", "codex"):
        holds.place(world.army, "login", "Logged out.", until=time.time() + 0.01, runtime=runtime)
    time.sleep(0.02)

    assert chat_reply(world).usage == USAGE
    assert held(world) == [("login", "claude")]


@pytest.mark.slow
def test_the_second_model_works_while_the_first_is_held_and_no_longer(world):
    world.configure(models={"pm": CODEX, "auditor": CODEX}, fallback_models={"worker": CODEX})
    world.worker.will(wall())
    world.ready()
    assert world.worker.models == ["opus", CODEX]

    asked = world.open_issue(labels=("auto-eligible", "model:opus"))
    world.tick()
    assert (world.worker.runs, world.reason(asked)) == (2, "The wall.")

    world.do("retry", asked, "operator")
    later = world.ready()
    assert (world.worker.models[2:], held(world)) == (["opus", "opus"], [])
    assert [issue_of(prompt) for prompt in world.worker.prompts[2:]] == [asked, later]


def test_a_run_without_a_task_takes_the_second_model_until_that_is_held_too(world):
    world.configure(fallback_models={"pm": CODEX})
    holds.place(world.army, "usage_limit", "The first wall.", runtime="claude")
    chat_reply(world)
    assert [job.model for job in world.cast.jobs] == [CODEX]

    holds.place(world.army, "login", "The second wall.", runtime="codex")
    issue = world.open_issue()
    world.tick()

    assert (world.pm.runs, world.reason(issue)) == (0, "The first wall.")
    with pytest.raises(runs.GateClosed, match="The first wall"):
        chat_reply(world)


def test_a_retry_lifts_only_the_holds_in_its_tasks_way(world):
    for runtime in ("claude", "codex"):
        holds.place(world.army, "login", "Logged out.", runtime=runtime)
    issue = world.open_issue()
    world.tick()

    world.do("retry", issue, "operator")

    assert held(world) == [("login", "codex")]


@pytest.mark.slow
def test_a_model_given_on_the_command_line_waits_for_its_own_runtime(world):
    world.configure(models={"pm": CODEX})
    issue = world.open_issue()
    holds.place(world.army, "usage_limit", "The wall.", runtime="claude")
    army = world.army
    army.worker_model = CODEX

    Dispatcher(army).run()

    assert (world.worker.models, world.auditor.runs, world.reason(issue)) == ([CODEX], 0, "The wall.")
