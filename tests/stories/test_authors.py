"""Whoever approves is told which model wrote the change, and which reviewed it."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.cast import FIX, USAGE, Act, accept

from army.core import events as e
from army.core.jobs import AgentResult, Usage
from army.wording.authors import authors


@pytest.mark.slow
def test_every_door_names_the_writers_and_the_reviewer(github_world, chat, run):
    world = github_world
    world.configure(models={"auditor": "codex:gpt-5.5"}, fallback_models={"worker": "codex:gpt-5.4"})
    world.cast.plays = lambda job, *rest: replace(
        world.cast.follow_script(job, *rest), usage=replace(USAGE, model=job.model.removeprefix("codex:"))
    )
    world.worker.will(Act(files={"totals.py": FIX}, result=AgentResult(ending="held", cause="api", reason="Down.")))

    issue = world.ready()

    said = "Written by opus, gpt-5.4. Reviewed by gpt-5.5."
    assert said in next(message.text for message in chat.messages if message.title.startswith("Merge"))
    assert said in world.repo.issues[world.status(issue)["pr"]].body
    assert said in run("army", "show", "shop", issue).stdout


@pytest.mark.slow
def test_the_pms_cheaper_model_gets_one_try(world):
    world.pm.will(Act(accept().output | {"model": "haiku"}))
    world.worker.will(Act(result=AgentResult(ending="held", cause="machine", reason="The account lacks it.")))

    world.ready()

    assert (world.worker.models, world.lines("held")) == (["haiku", "opus"], [])


NAMES = {
    "nobody yet": (t.TRIAGED, ""),
    "the model that was asked for, where none is reported": (
        [*t.TRIAGED, t.started(model="opus"), t.submitted(), e.Pushed(sha=t.HEAD)],
        "Written by opus.",
    ),
    "the one that answered, and an attached reviewer": (
        [
            *(*t.TRIAGED, t.started(model="opus"), t.submitted(usage=Usage(model="claude-opus-5-5"))),
            *(e.Pushed(sha=t.HEAD), replace(t.reviewed(), run="other", by="mei")),
        ],
        "Written by claude-opus-5-5. Reviewed by mei.",
    ),
    "a Bedrock profile, without its account's number": (
        [
            *(*t.TRIAGED, t.started(model="arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1")),
            *(t.submitted(), e.Pushed(sha=t.HEAD)),
        ],
        "Written by application-inference-profile/a1.",
    ),
    "not one that was turned away": ([*t.TRIAGED, *t.stopped("held", saved=t.OTHER)], ""),
}


@pytest.mark.parametrize(("events", "said"), NAMES.values(), ids=NAMES)
def test_who_is_named(events, said):
    assert authors(t.task(events)) == said
