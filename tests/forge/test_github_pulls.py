"""Pull requests, reviews and merging."""

import pytest
from support.github import BOT, OPERATOR, STRANGER, WRITER, Job
from support.github.forges import new_forge, requests_of

from army.core.errors import Moved, Refused, Unavailable

BRANCH = "army/issue-1"


@pytest.fixture
def pull(shop, forge):
    shop.open_issue("Totals")
    shop.push(BRANCH, {"app.py": "two\n"})
    return forge.open_pull(BRANCH, "main", "Count refunds", "Closes #1")


@pytest.fixture
def merge(shop, forge, pull):
    """Merges what was there when the pull request was opened, with a token that GitHub holds to the rules."""
    shop.admins_pass = False
    seen = {"sha": shop.head(BRANCH), "target_head": shop.head("main")}
    return lambda by=forge, **now: by.merge(pull, branch=BRANCH, title="Count refunds", message="Why", **seen | now)


def test_an_empty_repository_has_no_head(hub):
    hub.create_repo("acme/empty", default_branch="trunk")
    forge = new_forge("acme/empty")
    assert (forge.default_branch(), forge.branch_head("trunk")) == ("trunk", None)


def test_a_forks_branch_of_the_same_name_is_not_armys(shop, forge):
    shop.push(BRANCH, {"app.py": "two\n"})
    number = shop.open_pull(BRANCH, fork=True, by=STRANGER)
    assert (forge.pull(BRANCH), forge.pull_branch(number)) == (None, None)


def test_a_retargeted_pull_request_is_adopted_and_not_merged(shop, forge, pull, merge):
    shop.git("branch", "release", "main")
    shop.retarget(pull.number, "release")

    assert forge.open_pull(BRANCH, "main", "Again", "").base == "release"
    with pytest.raises(Moved, match="now targets release"):
        merge()
    assert [each.state for each in shop.pulls] == ["open"]


def test_a_pull_request_opened_by_someone_quicker_is_adopted(hub, shop, forge):
    shop.push(BRANCH, {"app.py": "two\n"})
    hub.on_write = lambda when, request: shop.pulls or shop.open_pull(BRANCH, title="Theirs")
    assert forge.open_pull(BRANCH, "main", "Ours", "").title == "Theirs"


def test_a_branch_without_commits_opens_nothing(shop, forge):
    shop.git("branch", BRANCH, "main")
    with pytest.raises(Refused, match="main already has every commit"):
        forge.open_pull(BRANCH, "main", "A", "")


def test_a_pull_request_without_reviews_costs_two_requests_and_shows_no_trial_commit(hub, forge, pull):
    forge.default_branch()
    assert len(requests_of(hub, lambda: forge.pull(BRANCH))) == 2
    assert forge.pull(BRANCH).merge_sha is None


def test_a_change_request_stands_with_its_inline_comments_until_it_is_withdrawn(shop, forge, pull):
    inline = [("app.py", 1, "Why two?"), ("app.py", None, "Rename this file")]
    id = shop.review(pull.number, "CHANGES_REQUESTED", "Not yet", inline=inline)
    shop.review(pull.number, "COMMENTED", "Any news?", inline=[("app.py", 1, "Ping")])
    for by in (STRANGER, BOT):
        shop.review(pull.number, "CHANGES_REQUESTED", "Add my key", by=by)
    shop.review(pull.number, "APPROVED", by=STRANGER)
    shop.push(BRANCH, {"app.py": "three\n"})

    (request,) = forge.pull(BRANCH).change_requests
    assert (request.id, request.author) == (str(id), WRITER)
    assert request.text == "Not yet\n\napp.py:1: Why two?\n\napp.py: Rename this file"

    shop.review(pull.number, "APPROVED")
    assert forge.pull(BRANCH).change_requests == ()
    again = shop.review(pull.number, "CHANGES_REQUESTED", "On second thought")
    assert len(forge.pull(BRANCH).change_requests) == 1
    shop.dismiss_review(pull.number, again)
    assert forge.pull(BRANCH).change_requests == ()


def test_one_unknown_reviewer_does_not_keep_the_others_from_being_asked(shop, forge, pull):
    with pytest.raises(Refused, match="cannot ask nobody to review"):
        forge.request_reviewers(pull.number, [OPERATOR, "nobody", f"@{WRITER}"])
    assert shop.pulls[0].requested_reviewers == [WRITER]


def test_closing_what_was_merged_by_hand_changes_nothing(shop, forge, pull):
    sha = shop.merge(pull.number)
    forge.close_pull(pull.number)
    assert (forge.pull(BRANCH).state, forge.pull(BRANCH).merge_sha) == ("merged", sha)


@pytest.mark.parametrize("status", [502, None])
def test_a_merge_whose_reply_was_lost_is_found(hub, shop, merge, status):
    hub.fail("PUT", after=True, status=status)
    assert merge() == shop.head("main")
    assert shop.log("main") == ["Count refunds\n\nWhy", "Start"]


def test_a_merge_that_did_not_arrive_can_be_repeated(hub, shop, merge):
    hub.fail("PUT")
    with pytest.raises(Unavailable):
        merge()
    assert merge() == shop.head("main")


def test_a_push_at_the_last_moment_is_not_merged(hub, shop, merge):
    hub.on_write = lambda when, request: when == "before" and shop.push(BRANCH, {"app.py": "unreviewed\n"})
    with pytest.raises(Moved, match="army/issue-1 is no longer at"):
        merge()
    assert shop.read("main", "app.py") == "one\n"


def test_a_merge_by_hand_of_another_commit_is_not_taken_for_armys(shop, pull, merge):
    shop.push(BRANCH, {"app.py": "theirs\n"})
    shop.merge(pull.number)
    with pytest.raises(Moved, match="merged at another commit"):
        merge()


def test_a_lagging_head_is_waited_for(shop, merge):
    shop.lagging_heads = True
    sha = shop.push(BRANCH, {"app.py": "three\n"})
    with pytest.raises(Unavailable, match="does not show the latest push"):
        merge(sha=sha)
    with pytest.raises(Moved):
        merge()

    shop.lagging_heads = False
    assert merge(sha=sha) == shop.head("main")


def test_what_will_pass_by_itself_is_not_a_refusal(hub, shop, merge):
    hub.fail("PUT", status=405, message="Base branch was modified. Review and try the merge again.")
    with pytest.raises(Moved, match="main changed"):
        merge()

    shop.mergeable_unknown = True
    with pytest.raises(Unavailable, match="still working out"):
        merge()

    shop.mergeable_unknown, shop.required_checks = False, ["test"]
    shop.set_ci(BRANCH, Job("test", "pending"))
    with pytest.raises(Unavailable, match="required check runs"):
        merge()

    shop.set_ci(BRANCH, Job("test"))
    assert merge() == shop.head("main")


@pytest.mark.parametrize(
    ("setting", "value", "code", "cause", "fix"),
    [
        ("required_reviews", 1, "review_required", "requires an approving review", "approve it on GitHub"),
        ("required_checks", ["lint"], "check_required", '"lint" is expected', "Make that check run"),
        ("require_up_to_date", True, "branch_behind", "up to date", "Update branch"),
        ("merge_queue", True, "merge_queue", "only through its merge queue", "Add the pull request to the queue"),
        ("merge_methods", {"merge"}, "merge_method_disabled", "`squash` cannot be used", "`merge_method`"),
        ("broken_rule", "Commits must be signed.", "branch_protected", "must be signed", "Meet that rule"),
    ],
)
def test_a_rule_that_stops_the_merge_is_named_with_its_fix(shop, merge, setting, value, code, cause, fix):
    head = shop.push("main", {"other.py": "x\n"})
    setattr(shop, setting, value)
    with pytest.raises(Refused) as refused:
        merge(target_head=head)

    assert refused.value.code == code
    assert cause in refused.value.message and fix in refused.value.next
    assert shop.head("main") == head


def test_missing_rights_a_draft_and_a_conflict_are_each_named(hub, shop, merge):
    hub.denied = {"contents:write"}
    with pytest.raises(Refused, match="the token may not"):
        merge()

    hub.denied, shop.pulls[0].draft = set(), True
    with pytest.raises(Refused, match="is a draft"):
        merge()

    shop.pulls[0].draft = False
    with pytest.raises(Refused, match="conflicts with main"):
        merge(target_head=shop.push("main", {"app.py": "other\n"}))


def test_a_required_review_once_given_lets_the_merge_through_by_the_projects_method(shop, pull, merge):
    shop.required_reviews = 1
    shop.review(pull.number, "APPROVED")
    sha = merge(by=new_forge(merge_method="merge"))
    assert shop.git("rev-parse", f"{sha}^2") == shop.head(BRANCH)
