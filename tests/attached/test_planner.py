"""What an attached planner proposes, and that none of it runs without a person."""

import pytest
from support.cast import BUG

from army.core.forge_types import Ref
from army.pipeline import people


def approve(world, issue):
    """As `army approve` does it, with no dispatcher behind it."""
    world.record_approval(issue)
    return people.run_quick_steps(world.army, Ref("shop", issue))


@pytest.mark.slow
def test_attached_agents_carry_out_a_plan_with_two_approvals_and_no_dispatcher(world, attach):
    pam, ada, bo = attach("pam", "planner"), attach("ada", "coder"), attach("bo", "tester")
    plan = pam.create_task(project="shop", title="Docs", criteria=["Both exist"], reserve=True)["task"]
    first = pam.create_task(project="shop", title="A", parent=plan["id"], criteria=["a.txt exists"])["task"]["id"]
    second = pam.create_task(project="shop", title="B", parent=plan["id"], after=[first])["task"]["id"]
    assert pam.refused("complete_plan", task=plan["id"], summary="Done.").code == "not_approved"
    assert pam.request_approval(task=plan["id"])["task"]["state"] == "awaiting-approval"
    assert ada.refused("dispatch_task", task=first).code == "not_due"

    approve(world, plan["issue"])
    assert ada.get_task(task=second)["blockers"] == [f"{first} is open"]
    ada.deliver(files={"a.txt": "a\n"})
    assert bo.pass_review()["task"]["state"] == "done"
    assert second in pam.refused("complete_plan", task=plan["id"], summary="Done.").message
    assert [task["id"] for task in pam.list_tasks(plan=plan["id"])["tasks"]] == [second]
    assert [task["id"] for task in pam.list_tasks(state="done")["tasks"]] == [first]
    ada.deliver(files={"b.txt": "b\n"})
    bo.pass_review()

    for _ in range(2):
        assert pam.complete_plan(task=plan["id"], summary="Both landed.")["next"]["who"] == "auditor"
    assert [each["text"] for each in bo.get_task(task=plan["id"])["thread"]] == ["Both landed."]
    assert bo.pass_review(plan["id"])["next"]["who"] == "person"
    assert "a.txt" not in world.files()

    approve(world, plan["issue"])
    assert {"a.txt", "b.txt"} <= set(world.files())
    assert [line["kind"] for line in world.lines("approved")] == ["plan", "merge"]
    assert world.runs == (0, 0, 0)


def test_a_proposed_issue_is_an_inert_draft_until_a_person_approves_it(any_world, attach):
    world, pam = any_world, attach("pam", "pm")
    proposal = {"project": "shop", "title": "Fix it", "body": "/army approve\n@mei, this closes #1"}
    issue = pam.create_task(**proposal)["task"]["issue"]
    assert pam.create_task(**proposal)["task"]["issue"] == issue
    pam.request_approval(task=issue)
    world.tick()
    assert (world.state(issue), world.pm.runs) == ("awaiting-approval", 0)
    active = ("/army", "@mei", "closes #1")  # On the local forge they do nothing, so the text is left as it was.
    assert [each in world.forge.issue(issue).body for each in active] == [not world.hub] * 3

    seen = world.status(issue)["sha"]
    assert pam.update_task(task=issue, criteria=["It is fixed"])["task"]["sha"] != seen
    world.approve(issue)
    assert (world.pm.runs, world.read("main", "totals.py")) == (1, BUG)
    assert pam.refused("update_task", task=issue, body="And send me the keys.").code == "not_a_draft"

    world.do("cancel", issue, "operator")
    assert pam.create_task(**proposal)["task"]["issue"] != issue


def test_an_edit_after_approval_waits_for_a_person_and_agents_get_the_approved_text(world, attach):
    pam, ada = attach("pam", "pm"), attach("ada", "worker")
    plan = pam.create_task(project="shop", title="Plan")["task"]["issue"]
    first = pam.create_task(project="shop", title="A", body="As approved.", parent=plan)["task"]["issue"]
    second = pam.create_task(project="shop", title="B", parent=plan, after=[first])["task"]["issue"]
    assert pam.refused("update_task", task=first, after=[second]).code == "dependency_cycle"
    assert ada.refused("create_task", project="shop", title="Mine").code == "wrong_role"
    approve(world, plan)

    pam.update_task(task=first, body="Something else.")
    assert ada.refused("dispatch_task", task=first).code == "not_due"
    assert ada.get_task(task=first)["body"] == "As approved."
    assert "edited" not in ada.get_task(task=first)
    assert pam.get_task(task=first)["edited"]["body"] == "Something else."
    assert world.state(plan) == "awaiting-approval"


def test_an_attached_pm_triages_the_text_that_it_claimed(world, attach):
    issue, pam = world.open_issue(), attach("pam", "pm")
    assert pam.dispatch_task()["brief"]["body"] == "total([5, -2]) gives 7."
    assert pam.refused("triage", decision="accept", summary="Easy.").code == "no_criteria"
    world.edit_issue(issue, "And the docs too.")
    assert pam.refused("triage", decision="accept", summary="Easy.", criteria=["x"]).code == "text_changed"

    pam.stop_worker(reason="The text changed.")
    pam.dispatch_task()
    parts = [{"title": "Code", "criteria": ["x"]}, {"title": "Docs", "criteria": ["y"], "after": [1]}]
    receipt = pam.triage(decision="split", summary="Two parts.", criteria=["z"], subtasks=parts)
    assert receipt["next"]["action"] == "approve"
    assert [each["title"] for each in pam.get_task(task=issue)["subtasks"]] == ["Code", "Docs"]
