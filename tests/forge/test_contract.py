"""What the pipeline may rely on from every forge that has pull requests."""

import pytest

from army.config.schema import Project
from army.core.errors import Moved, Refused
from army.core.forge_types import ELIGIBLE, Attachments, Ci, CiJob
from army.forge.connect import open_forge
from army.git.run import git
from army.home import Home

BRANCH = "army/issue-1"


class Clone:
    """Reaches the forge's branches as the mirror does: through `remote()`."""

    def __init__(self, path, remote):
        self.path, self.remote = path, remote
        git(path.parent, "clone", remote.url, path.name, env=remote.env)

    def push(self, branch, **files):
        git(self.path, "fetch", env=self.remote.env)
        exists = git(self.path, "branch", "--remotes", "--list", f"origin/{branch}")
        git(self.path, "checkout", "--detach", f"origin/{branch if exists else 'trunk'}")
        sha = commit(self.path, files)
        git(self.path, "push", "origin", f"{sha}:refs/heads/{branch}", env=self.remote.env)
        return sha

    def show(self, *args):
        git(self.path, "fetch", env=self.remote.env)
        return git(self.path, *args)


def commit(path, files):
    for name, text in files.items():
        (path / name).write_text(text)
    git(path, "add", ".")
    git(path, "commit", "--message", "Change files", operator=True)
    return git(path, "rev-parse", "HEAD")


@pytest.fixture(params=["github", "local"])
def connect(request, tmp_path):
    """Each call gives the forge as another process would have it."""
    path = tmp_path / "shop"
    git(tmp_path, "init", "--initial-branch=trunk", "shop")
    git(path, "config", "receive.denyCurrentBranch", "updateInstead")
    commit(path, {"app": "one"})
    where = {"path": path}
    if request.param == "github":
        where = {"repo": request.getfixturevalue("hub").create_repo(source=path, default_branch="trunk").name}
    return lambda **settings: open_forge(Project(name="shop", **where, **settings), Home.from_env())


@pytest.fixture
def forge(connect):
    return connect()


@pytest.fixture
def clone(forge, tmp_path):
    return Clone(tmp_path / "clone", forge.remote())


@pytest.fixture
def pull(forge, clone):
    clone.push(BRANCH, app="two")
    return forge.open_pull(BRANCH, "trunk", "Count refunds", "Because")


def merge(forge, pull, **seen):
    now = {"sha": forge.branch_head(BRANCH), "target_head": forge.branch_head("trunk")}
    return forge.merge(pull, branch=BRANCH, title="Count refunds", message="Why", **now | seen)


def test_an_issue_is_created_once_for_its_key_and_keeps_its_text(forge, connect):
    title, body = "退款 <b>&", "One\n\n```\n<!-- a note -->\n"
    number = forge.create_issue("a key", title, body, ["P1"])
    issue = forge.issue(number)
    assert (issue.title, issue.body, issue.labels, issue.progress) == (title, body, ("p1",), "open")

    forge.edit_issue(number, "New title", "")
    forge.close_issue(number, completed=True)
    assert connect().create_issue("a key", title, body) == number
    assert (forge.issue(number).title, forge.issue(number).body) == ("New title", "")
    assert forge.create_issue("another key", title, body) != number


def test_what_does_not_exist_is_none(forge):
    assert [forge.issue(7), forge.pull(BRANCH), forge.pull_branch(7), forge.branch_head(BRANCH)] == [None] * 4
    with pytest.raises(Refused):
        forge.add_comment(7, "Hello", "operator")


def test_the_eligible_issues_are_the_open_ones_with_the_label(forge):
    forge.create_labels()
    wanted, done, dropped = (forge.create_issue(key, "A", "", [ELIGIBLE, "P0"]) for key in "abc")
    forge.link_subtask(wanted, forge.create_issue("d", "Unlabelled", ""))
    for _ in range(2):
        forge.close_issue(done, completed=True)
        forge.close_issue(dropped, completed=False)

    assert {number: sorted(labels) for number, labels in forge.eligible().items()} == {wanted: [ELIGIBLE, "p0"]}
    assert [forge.issue(each).progress for each in (wanted, done, dropped)] == ["open", "done", "cancelled"]
    assert forge.issue(wanted).distrust is None


def test_labels_ignore_case_and_changing_them_can_be_repeated(forge):
    number = forge.create_issue("a", "A", "", ["army/triage", "Keep Me"])
    assert forge.removed_by_trusted(number, "army/triage") is None
    for _ in range(2):
        forge.relabel(number, add=["army/ready"], remove=["Army/Triage", "never there"])

    assert sorted(forge.issue(number).labels) == ["army/ready", "keep me"]
    assert forge.removed_by_trusted(number, "army/triage")
    forge.relabel(number, add=["army/triage"])
    assert forge.removed_by_trusted(number, "army/triage") is None


def test_armys_comment_is_edited_in_place_and_a_persons_stays_theirs(forge, connect):
    stale = forge.issue(forge.create_issue("a", "A", ""))
    first = forge.put_comment(stale, "status", "Working")
    forge.add_comment(stale.number, "Use cents", "operator")
    second = connect().put_comment(stale, "status", "Done")
    forge.put_comment(stale, "question", "Which currency?")

    comments = forge.issue(stale.number).comments
    assert [(each.key, each.body) for each in comments] == [
        ("status", "Done"),
        (None, "Use cents"),
        ("question", "Which currency?"),
    ]
    assert first.id == second.id and second == comments[0]
    assert (comments[1].author, comments[1].trusted, comments[1].edited) == ("operator", True, False)


def test_a_branch_can_be_read_and_deleted_twice(forge, clone):
    sha = clone.push("army/功能#1", app="two")
    assert (forge.default_branch(), forge.branch_head("army/功能#1")) == ("trunk", sha)
    assert forge.branch_head("army") is None
    for _ in range(2):
        forge.delete_branch("army/功能#1")
    assert forge.branch_head("army/功能#1") is None


def test_a_branch_has_one_open_pull_request_with_its_own_labels_and_comments(forge, connect, pull):
    assert connect().open_pull(BRANCH, "trunk", "Again", "") == pull
    forge.edit_pull(pull.number, "Better", "Longer")
    forge.relabel(pull.number, add=["army/audited"])
    forge.put_comment(pull, "verdict", "LGTM")

    seen = forge.pull(BRANCH)
    assert (seen.state, seen.base, seen.title, seen.body, seen.merge_sha) == ("open", "trunk", "Better", "Longer", None)
    assert (seen.labels, [each.key for each in seen.comments]) == (("army/audited",), ["verdict"])
    assert (forge.pull_branch(pull.number), forge.issue(pull.number)) == (BRANCH, None)


def test_a_closed_pull_request_is_not_merged_and_the_next_one_is_new(forge, pull):
    base = forge.branch_head("trunk")
    for _ in range(2):
        forge.close_pull(pull.number)
    assert forge.pull(BRANCH).state == "closed"
    with pytest.raises((Moved, Refused)):
        merge(forge, pull)
    assert forge.branch_head("trunk") == base

    again = forge.open_pull(BRANCH, "trunk", "Again", "")
    assert forge.pull(BRANCH).number == again.number != pull.number


def test_armys_own_status_is_not_ci_and_text_without_uploads_has_no_attachments(forge):
    sha = forge.branch_head("trunk")
    forge.set_status(sha, "failure", "Sent back")
    assert forge.ci(sha) == Ci()
    assert not forge.rerun_ci(sha, [CiJob(id="status:1", name="test")])
    assert forge.attachments(["![a](http://127.0.0.1:9/a.png)"]) == Attachments()


@pytest.mark.parametrize(("method", "parents"), [("squash", 1), ("merge", 2), ("rebase", 1)])
def test_a_merge_lands_once_on_top_of_the_target(connect, clone, pull, method, parents):
    forge = connect(merge_method=method)
    before = clone.push("trunk", other="theirs")
    landed = merge(forge, pull)

    assert merge(connect(), pull, target_head=before) == landed == forge.branch_head("trunk")
    assert clone.show("show", f"{landed}:app", f"{landed}:other") == "twotheirs"
    found = clone.show("log", "-1", "--format=%P", landed).split()
    assert (found[0], len(found)) == (before, parents)
    if method != "rebase":
        assert clone.show("log", "-1", "--format=%B", landed).strip() == "Count refunds\n\nWhy"
    forge.delete_branch(BRANCH)
    assert (forge.pull(BRANCH).state, forge.pull(BRANCH).merge_sha) == ("merged", landed)


@pytest.mark.parametrize("moved", [BRANCH, "trunk"])
def test_nothing_is_merged_once_either_branch_has_moved(forge, clone, pull, moved):
    seen = {"sha": forge.branch_head(BRANCH), "target_head": forge.branch_head("trunk")}
    clone.push(moved, other="unseen")
    base = forge.branch_head("trunk")

    with pytest.raises(Moved, match=f"{moved} is no longer at"):
        merge(forge, pull, **seen)
    assert (forge.branch_head("trunk"), forge.pull(BRANCH).state) == (base, "open")


def test_a_conflict_is_refused(forge, clone, pull):
    base = clone.push("trunk", app="three")
    with pytest.raises(Refused) as refused:
        merge(forge, pull)
    assert (refused.value.code, forge.branch_head("trunk")) == ("merge_conflict", base)
