"""Plans and dependencies."""

import re

import pytest
from support.cast import Act, accept, ask, changes, deliver, give_up, issue_of, split
from support.world import eventually

from army.core.errors import ArmyError
from army.core.forge_types import Ref
from army.pipeline import depends_on, drafts
from army.pipeline.drafts import Proposal

DIAMOND = ("schema", ("reader", 1), ("writer", 1), ("command", 2, 3), ("manual", 4))


def staff(world):
    """Each worker leaves a file that lists the parts it found."""
    world.worker.usually = lambda prompt: deliver({}, shell=f"seen=$(ls); echo $seen > part-{issue_of(prompt)}")
    return world


@pytest.fixture
def world(world):
    return staff(world)


def drafted(world, *subtasks):
    world.pm.will(split(*subtasks))
    plan = world.ready("Export to CSV")
    return plan, [ref.issue for ref in world.army.ledger.children(Ref("shop", plan))]


def draft(world, title, project="shop", parent=None, after=(), **more):
    refs = {"parent": parent and Ref("shop", parent), "after": tuple(Ref("shop", each) for each in after)}
    return drafts.create(world.army, project, Proposal(title=title, **refs, **more), "mei").issue


def parts_in(text):
    return {int(number) for number in re.findall(r"part-(\d+)", text)}


@pytest.mark.slow
def test_a_diamond_of_five_reaches_the_base_with_exactly_two_approvals(any_world):
    world, base = staff(any_world), any_world.head()
    plan, parts = drafted(world, *DIAMOND)
    assert ([world.state(part) for part in parts], world.worker.runs) == (["draft"] * 5, 0)

    world.approve(plan)

    assert ([world.state(part) for part in parts], world.head()) == (["done"] * 5, base)
    assert (world.status(plan)["sha"], world.view(plan).step.approval) == (world.head("army/plan-1"), "merge")
    assert "It all works" in world.auditor.prompts[-1]

    world.approve(plan)

    assert [line["kind"] for line in world.lines("approved")] == ["plan", "merge"]
    assert (world.state(plan), world.git("rev-parse", "main^")) == ("done", base)
    seen = [parts_in(world.read("main", f"part-{part}")) for part in parts]
    assert seen == [set(), {parts[0]}, {parts[0]}, set(parts[:3]), set(parts[:4])]
    assert world.runs == (1, 5, 6)
    assert world.git("branch", "--list", "army/*") == ""
    if world.repo:
        assert len(world.repo.issues[plan].sub_issues) == 5
        assert [pull.base for pull in world.repo.pulls] == ["army/plan-1"] * 5 + ["main"]
        assert all(f"#{part} (done)" in world.repo.pulls[-1].body for part in parts)


@pytest.mark.slow
def test_a_plan_hands_its_priority_down_and_adds_its_subtasks_costs_up(world):
    plan, (part,) = drafted(world, "one")
    world.label(plan, "P0")
    assert world.view(part).task.priority == 0
    world.approve(plan)
    assert world.view(plan).task.cost_usd == 4 * 0.25


@pytest.mark.slow
def test_independent_subtasks_run_side_by_side(world):
    plan, _ = drafted(world, "one", "two")
    world.worker.usually = lambda _: deliver(hangs=True)
    world.record_approval(plan)
    with world.dispatching(watch=True):
        eventually(lambda: world.worker.runs == 2)
    assert len(world.lines("stopped")) == 2


@pytest.mark.slow
def test_a_blocked_subtask_holds_only_its_dependants(world):
    plan, (stuck, dependant, free) = drafted(world, "one", ("two", 1), "three")
    usual = world.worker.usually
    world.worker.usually = lambda prompt: Act(None) if issue_of(prompt) == stuck else usual(prompt)
    world.approve(plan)
    assert [world.state(each) for each in (stuck, dependant, free)] == ["blocked", "ready", "done"]
    assert world.reason(dependant) == f"it waits for shop#{stuck}"

    world.worker.usually = usual
    world.do("retry", stuck, "mei")
    world.tick()
    assert world.view(plan).step.approval == "merge"


@pytest.mark.slow
def test_an_edit_or_a_new_subtask_waits_for_a_person_and_the_rest_goes_on(any_world):
    world = staff(any_world)
    plan, (edited, untouched) = drafted(world, "one", "two")
    stale = world.status(plan)["sha"]
    world.do("approve", plan, "mei", stale)
    world.edit_issue(edited, "Also drop the database.")
    added = draft(world, "three", parent=plan)
    world.tick()

    assert [world.state(each) for each in (edited, added, untouched)] == ["draft", "draft", "done"]
    assert "drop the database" not in "".join(world.worker.prompts)
    assert (world.view(plan).step.approval, "has changed" in world.reason(plan)) == ("plan", True)
    with pytest.raises(ArmyError, match="nothing was recorded"):
        world.approve(plan, stale)

    world.approve(plan)
    assert parts_in(" ".join(world.files("army/plan-1"))) == {edited, added, untouched}


def test_labelling_a_subtask_does_not_start_it(world):
    _, (part,) = drafted(world, "one")
    world.label(part, "auto-eligible")
    world.tick()
    assert (world.state(part), len(world.lines("started"))) == ("draft", 1)


@pytest.mark.slow
def test_a_rejected_plan_goes_back_to_the_pm_and_its_drafts_are_replaced(world):
    plan, old = drafted(world, "one", "two")
    world.pm.will(split("everything"))
    world.do("reject", plan, "mei", "One subtask is enough.")
    world.tick()
    assert "One subtask is enough." in world.pm.prompts[1]
    assert [world.state(each) for each in old] == ["cancelled"] * 2
    assert [child.part.title for child in world.view(plan).task.children] == ["everything"]

    world.approve(plan)
    assert (world.view(plan).step.approval, world.worker.runs) == ("merge", 1)


@pytest.mark.slow
def test_feedback_on_the_whole_goes_to_a_worker_on_the_plans_branch(world):
    plan, (part,) = drafted(world, "one")
    usual = world.auditor.usually
    world.auditor.will(usual(""), changes("The parts do not fit together."))
    world.approve(plan)
    assert (issue_of(world.worker.prompts[1]), "do not fit" in world.worker.prompts[1]) == (plan, True)
    world.approve(plan)
    assert parts_in(" ".join(world.files())) == {plan, part}


@pytest.mark.slow
def test_a_subtask_that_no_check_has_passed_needs_its_own_approval(world):
    world.configure(project={"test": None})
    plan, (part,) = drafted(world, "one")
    world.approve(plan)
    assert (world.state(part), world.head("army/plan-1")) == ("awaiting-approval", world.head())


@pytest.mark.slow
def test_a_person_drafts_a_plan_and_a_subtask_in_another_project_has_its_own_approval(world, tmp_path):
    world.make_repository(tmp_path / "site", {"index.html": ""})
    world.projects["site"] = {"path": str(tmp_path / "site"), "test": "true"}
    world.configure()
    plan = draft(world, "Export to CSV", draft=True, criteria=("It exports",))
    here = draft(world, "Write it", parent=plan, criteria=("It writes",))
    there = draft(world, "Announce it", "site", parent=plan, after=[here])
    world.tick()
    assert (world.state(plan), world.lines("started")) == ("draft", [])

    world.approve(plan)
    assert (world.state(here), world.state(there, "site"), world.pm.runs) == ("done", "awaiting-approval", 0)
    assert "It writes" in world.worker.prompts[0]

    world.approve(there, project="site")
    world.approve(plan)
    assert (world.state(plan), (tmp_path / "site" / f"part-{there}").exists()) == ("done", True)


def test_cycles_are_refused_by_name(world):
    plan = draft(world, "Plan", draft=True)
    one = draft(world, "One", parent=plan)
    two = draft(world, "Two", parent=plan, after=[one])
    with pytest.raises(ArmyError, match="shop#2 → shop#3 → shop#2"):
        drafts.edit(world.army, Ref("shop", one), Proposal(title="One", after=(Ref("shop", two),)), "mei")
    with pytest.raises(ArmyError, match="the new task → shop#1 → the new task"):
        draft(world, "Three", parent=plan, after=[plan])


def test_a_cycle_through_a_subtasks_plan_or_through_a_text_is_refused_too(world):
    plan = draft(world, "Plan", draft=True)
    outside = world.open_issue(body=f"Depends on #{draft(world, 'One', parent=plan)}", labels=())
    with pytest.raises(ArmyError, match="the new task → shop#3 → shop#1 → the new task"):
        draft(world, "Two", parent=plan, body=f"Depends on #{outside}")


def test_the_pms_cyclic_split_is_a_failed_attempt_and_opens_no_issue(world):
    world.pm.will(split(("one", 2), ("two", 1)), accept())
    world.ready()
    assert ("form a cycle" in world.pm.prompts[1], world.forge.issue(2)) == (True, None)


@pytest.mark.slow
def test_depends_on_orders_ordinary_issues_and_names_a_cycle(any_world):
    world = staff(any_world)
    first, second = world.open_issue(body="Depends on #2"), world.open_issue(body="Depends on #1")
    world.tick()
    assert "shop#1 → shop#2 → shop#1" in world.reason(first)

    world.edit_issue(second, "Nothing comes first.")
    world.tick()
    assert (world.state(second), world.reason(first)) == ("awaiting-approval", "it waits for shop#2")
    world.approve(second)
    assert parts_in(world.read("army/issue-1", "part-1")) == {second}


@pytest.mark.slow
def test_a_cancelled_dependency_is_not_a_met_one(world):
    first = world.ready()
    second = world.open_issue(body=f"Depends on #{first}")
    world.do("cancel", first, "mei")
    world.tick()
    assert (world.state(second), "was cancelled" in world.reason(second)) == ("blocked", True)
    world.do("retry", second, "mei")
    world.tick()
    assert world.state(second) == "awaiting-approval"


@pytest.mark.slow
def test_cancelling_a_plan_cancels_its_open_subtasks_first_and_keeps_the_files(any_world):
    world = staff(any_world)
    plan, (done, running, waiting) = drafted(world, "one", ("two", 1), ("three", 2))
    world.worker.will(deliver({"kept": "x"}), deliver(hangs=True))
    world.record_approval(plan)
    with world.dispatching():
        assert world.cast.hanging.wait(60)
        world.do("cancel", plan, "mei")
    world.tick()

    endings = [(line["issue"], line["state"]) for line in world.lines("ended")]
    assert endings[0] == (done, "done") and endings[-1] == (plan, "cancelled")
    assert sorted(endings[1:3]) == [(running, "cancelled"), (waiting, "cancelled")]
    assert "kept" in world.files("army/plan-1")


@pytest.mark.slow
def test_a_red_line_issue_that_is_split_asks_to_start_only_once(world):
    world.pm.will(split("one"))
    plan = world.ready(labels=["auto-eligible", "red-line"])
    for _ in range(3):
        world.approve(plan)
    assert [line["kind"] for line in world.lines("approved")] == ["start", "plan", "merge"]


@pytest.mark.slow
@pytest.mark.parametrize("needs", [{"after": [1]}, {"body": "Depends on #1"}], ids=["after", "in the text"])
def test_dependencies_across_a_plans_edge_wait_until_the_code_is_there(world, needs):
    library = world.ready("Library")
    plan = draft(world, "Plan", draft=True)
    part = draft(world, "Use the library", parent=plan, **needs)
    later = world.open_issue("Later", f"Depends on #{part}")
    world.approve(plan)
    world.approve(library)
    assert world.reason(later) == f"it waits for shop#{plan}"
    world.approve(plan)
    assert parts_in(world.read("main", f"part-{part}")) == {library}
    assert parts_in(world.read(f"army/issue-{later}", f"part-{later}")) == {library, part}


def test_a_dependency_that_army_does_not_work_on_is_a_persons_turn(world):
    later = world.open_issue("Later", f"Depends on #{world.open_issue(labels=())}")
    world.tick()
    assert world.status(later)["next"]["who"] == "person"


@pytest.mark.slow
def test_the_pms_numbers_in_a_subtasks_text_are_not_issues(world):
    act = split("one")
    act.output["subtasks"][0]["body"] = "Depends on #1."
    world.pm.will(act)
    world.approve(world.ready())
    assert world.state(2) == "done"


def test_a_reopened_subtask_stays_in_its_plan(github_world):
    world = staff(github_world)
    plan, (part, _) = drafted(world, "one", "two")
    world.do("cancel", part, "mei")
    world.repo.reopen(part)
    world.do("make_eligible", part)
    world.tick()
    assert (world.state(part), world.view(part).task.snapshot.target) == ("draft", f"army/plan-{plan}")


@pytest.mark.slow
def test_a_subtasks_question_can_be_answered_by_an_edit(world):
    plan, (part,) = drafted(world, "one")
    world.worker.will(give_up("Which delimiter?"))
    world.approve(plan)
    world.edit_issue(part, "Use semicolons.")
    world.approve(plan)
    assert world.state(part) == "done"


def test_the_pms_question_about_a_running_plan_is_asked_once_and_the_plan_keeps_its_criteria(world):
    plan, (part,) = drafted(world, "one")
    world.label(part, "army/hold")
    world.approve(plan)
    world.edit_issue(part, "Something else.")
    world.pm.will(ask("What is wrong with it?"))
    world.do("reject", plan, "mei", "No.")
    world.tick()
    assert (world.reason(plan), world.pm.runs) == ("the PM asks: What is wrong with it?", 2)
    assert world.view(plan).task.approvable_text.criteria == ("It all works",)


@pytest.mark.slow
def test_a_plan_whose_branch_was_deleted_is_blocked(world):
    plan, (_, second) = drafted(world, "one", "two")
    world.label(second, "army/hold")
    world.approve(plan)
    world.git("branch", "-D", "army/plan-1")
    world.tick()
    assert (world.state(plan), world.head("army/plan-1")) == ("blocked", None)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["edited", "cancelled"])
def test_a_plan_stops_waiting_for_what_none_of_its_subtasks_needs_any_more(world, how):
    library = world.open_issue("Library", labels=())
    plan = draft(world, "Plan", draft=True)
    needy, free = draft(world, "Use the library", parent=plan, after=[library]), draft(world, "Other", parent=plan)
    world.approve(plan)
    assert f"it waits for shop#{library}" in world.reason(plan)

    if how == "edited":
        drafts.edit(world.army, Ref("shop", needy), Proposal(title="Do without"), "mei")
        world.approve(plan)
    else:
        world.do("cancel", needy, "mei")
        world.tick()
    assert (world.state(free), world.view(plan).step.approval) == ("done", "merge")


@pytest.mark.slow
def test_a_subtasks_agents_get_the_plans_approved_text_as_context(world):
    plan = draft(world, "Export", body="Use semicolons throughout.", criteria=("Excel opens it",), draft=True)
    draft(world, "Write rows", parent=plan)
    world.record_approval(plan)
    world.do("run_quick_steps", plan)
    world.edit_issue(plan, "Not approved.")
    world.tick()
    for prompt in (world.worker.prompts[0], world.auditor.prompts[0]):
        assert [words in prompt for words in ("semicolons", "Excel opens it", "Not approved")] == [True, True, False]


@pytest.mark.slow
def test_the_pms_question_about_a_rejected_draft_keeps_its_subtasks(world):
    plan = draft(world, "Plan", draft=True)
    part = draft(world, "Mine", parent=plan)
    world.pm.will(ask("Smaller in what way?"), split("one", "two"))
    world.do("reject", plan, "mei", "Make it smaller.")
    world.tick()
    assert (world.reason(plan), world.state(part)) == ("the PM asks: Smaller in what way?", "draft")

    world.comment(plan, "Two steps.")
    world.tick()
    assert (world.state(part), len(world.view(plan).task.children)) == ("cancelled", 2)


@pytest.mark.slow
def test_a_persons_criteria_stand_beside_the_pms(world):
    draft(world, "Export", criteria=("It keeps the header",))
    world.pm.will(accept("It writes rows"))
    world.tick()
    assert "1. It keeps the header\n2. It writes rows" in world.auditor.prompts[0]


def test_an_edit_can_remove_a_criterion_that_the_pm_gave_a_plan(world):
    plan, _ = drafted(world, "one")
    drafts.edit(world.army, Ref("shop", plan), Proposal(title="Export to CSV", criteria=("Only this",)), "mei")
    assert world.view(plan).task.approvable_text.criteria == ("Only this",)


def test_depends_on_is_read_as_a_person_would_read_it(github_world):
    github_world.projects["site"] = {"repo": "acme/site"}
    github_world.configure()
    army, readings = (
        github_world.army,
        {
            "It depends on #3, #4 and #5. See #6.": "shop#3 shop#4 shop#5",
            "Depends\xa0on\xa0#3,\u3000#4": "shop#3 shop#4",
            "It no\xa0longer depends on #3": "",
            "**Depends on:** #3 & issue #4": "shop#3 shop#4",
            "Depends on：#3、#4\r\n#5 is related.": "shop#3 shop#4",
            "### Depends on\n\n#3\n\n### Related\n\n#4": "shop#3",
            "Depends on:\n\n- #3, the parser, unlike #9\n- [ ] #4\n\nSee #5.": "shop#3 shop#4",
            "Depends on site#3, Acme/Site#4, https://github.com/acme/shop/issues/5": "site#3 site#4 shop#5",
            "Depends on [#3](https://github.com/acme/shop/issues/3) and other/library#4": "shop#3 other/library#4",
            "<!-- Depends on #3 -->\n\n`Depends on #4`\n\n```\nDepends on #5\n```": "",
            "~~Depends on #3~~. Depends on ~~#4~~ #5. It no longer depends on #6.": "shop#5",
            "Depends on PR #3, pr#4 and https://github.com/acme/shop/pull/5": "shop#3 shop#4 shop#5",
            "It depends on the locale, as #3 does.": "",
        },
    )
    read = {text: depends_on.named(army, "shop", (), text, own=()) for text in readings}
    assert {text: " ".join(map(str, refs)) for text, refs in read.items()} == readings


@pytest.mark.slow
def test_a_plans_branch_takes_in_the_base_before_its_next_part_starts(any_world):
    world = staff(any_world)
    plan, (first, second) = drafted(world, "schema", ("reader", 1))
    world.worker.will(deliver({f"part-{first}": "x"}, meanwhile=lambda: world.push("main", {"repair": "x"})))

    world.approve(plan)

    assert "repair" in world.read(f"army/plan-{plan}", f"part-{second}")
    world.approve(plan)
    assert (world.state(plan), len(world.lines("approved")), world.worker.runs) == ("done", 2, 2)


@pytest.mark.slow
@pytest.mark.parametrize("on_the_base", [{"clash-1": "theirs"}, {"clash-2": "x"}], ids=["conflict", "red"])
def test_a_base_that_does_not_fit_the_plan_is_left_for_the_end_and_blocks_no_part(world, on_the_base):
    world.configure(project={"test": '[ "$(ls | grep -c ^clash-)" -lt 2 ]'})
    plan, (first, second) = drafted(world, "schema", ("reader", 1))
    world.worker.will(deliver({"clash-1": "ours"}), give_up("Which format?"))
    world.approve(plan)
    before = world.head(f"army/plan-{plan}")

    world.push("main", on_the_base)
    world.tick()
    world.tick()

    assert (world.head(f"army/plan-{plan}"), world.state(plan)) == (before, "in-progress")
    assert [line.get("sha") for line in world.lines("caught_up")] == [None]
    world.comment(second, "CSV.")
    world.tick()
    assert (world.state(first), world.state(second)) == ("done", "done")


def test_a_plan_that_is_labelled_again_starts_afresh_and_keeps_its_old_work(any_world):
    world = staff(any_world)
    plan, (old,) = drafted(world, "schema")
    world.approve(plan)
    earlier = world.head(f"army/plan-{plan}")
    world.do("cancel", plan, "mei")

    world.pm.will(split("reader"))
    world.label(plan, "auto-eligible")
    world.tick()
    world.approve(plan)
    world.approve(plan)

    assert world.state(plan) == "done"
    assert len(parts_in(" ".join(world.files())) - {old}) == 1 and f"part-{old}" not in world.files()
    assert world.head(f"army/plan-{plan}-{earlier[:7]}") == earlier


@pytest.mark.slow
@pytest.mark.parametrize(("completed", "state"), [(True, "awaiting-approval"), (False, "blocked")])
def test_a_dependency_that_a_person_closes_is_met_if_they_say_it_is_done(any_world, completed, state):
    world = staff(any_world)
    first = world.ready()
    second = world.open_issue(body=f"Depends on #{first}")
    world.tick()

    world.forge.close_issue(first, completed=completed)
    world.tick()

    assert (world.state(first), world.state(second)) == ("cancelled", state)


def test_a_dependency_in_a_repository_that_is_no_project_is_reported(world):
    issue = world.open_issue(body="Depends on other/library#4")
    world.tick()
    assert (world.state(issue), world.pm.runs) == ("blocked", 0) and "other/library#4" in world.reason(issue)

    world.do("retry", issue, "mei")
    world.tick()

    assert world.state(issue) == "awaiting-approval"


def test_a_task_goes_on_once_the_pull_request_that_it_depends_on_is_merged(github_world):
    world = staff(github_world)
    world.repo.push("parser", {"parser.py": ""})
    pull = world.repo.open_pull("parser")
    issue = world.open_issue(body=f"Depends on #{pull}")
    world.tick()
    assert (world.pm.runs, world.status(issue)["next"]["who"]) == (0, "person")

    world.repo.merge(pull)
    world.tick()

    assert "parser.py" in world.read(f"army/issue-{issue}", f"part-{issue}")
