import pytest
from support.local_forge import BRANCH, Proposal, commit, forge_at, git, new_repository

from army.core.errors import ConfigError


@pytest.fixture
def repo(tmp_path):
    return new_repository(tmp_path / "shop", {"a.txt": "one"})


@pytest.mark.parametrize("default", ["main", "master", "trunk"])
def test_the_default_branch_stays_when_the_operator_switches(tmp_path, default):
    repo = new_repository(tmp_path / "shop", {"a.txt": "one"}, default)
    forge_at(repo).create_issue("key", "Title", "")
    git(repo, "switch", "-qc", "feature")
    assert forge_at(repo).default_branch() == default


def test_the_default_branch_of_a_clone_is_its_origins(tmp_path):
    origin = new_repository(tmp_path / "origin", {"a.txt": "one"}, "develop")
    git(tmp_path, "clone", "-q", origin, "shop")
    git(tmp_path / "shop", "switch", "-qc", "main")
    assert forge_at(tmp_path / "shop").default_branch() == "develop"


@pytest.mark.parametrize(
    ("name", "code"), [("gone", "no_repository"), ("sub", "no_repository"), ("new", "empty_repository")]
)
def test_a_missing_or_empty_repository_is_one_clear_error(repo, name, code):
    (repo / "sub").mkdir()
    git(repo, "init", "-q", "new")
    with pytest.raises(ConfigError, match=name) as raised:
        forge_at(repo / name).create_issue("key", "Title", "")
    assert raised.value.code == code


@pytest.mark.parametrize("how", ["--ff", "--no-ff", "--squash"])
@pytest.mark.parametrize("deleted", [False, True])
def test_a_branch_merged_by_hand_shows_as_merged(repo, how, deleted):
    proposal = Proposal(repo, {"a.txt": "two"})
    proposal.push({"a.txt": "three"})
    proposal.forge.set_status(proposal.sha, "success", "Checked")
    git(repo, "merge", how, "-m", "Merge", BRANCH)
    commit(repo, {"b.txt": "more"})
    if deleted:
        git(repo, "branch", "-D", BRANCH)
    assert proposal.forge.pull(BRANCH).state == "merged"


def test_a_branch_deleted_by_hand_closes_its_pull_request(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    commit(repo, {"b.txt": "more"})
    assert proposal.forge.pull(BRANCH).state == "open"
    git(repo, "branch", "-D", BRANCH)
    assert proposal.forge.pull(BRANCH).state == "closed"


def test_a_branch_is_deleted_unless_it_is_checked_out(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    git(repo, "switch", "-q", BRANCH)
    proposal.forge.delete_branch(BRANCH)
    assert proposal.forge.branch_head(BRANCH) == proposal.sha
    git(repo, "switch", "-q", "main")
    proposal.forge.delete_branch(BRANCH)
    assert proposal.forge.branch_head(BRANCH) is None


def test_a_branch_that_is_reset_onto_its_base_was_not_merged(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    commit(repo, {"b.txt": "more"})
    git(repo, "branch", "-f", BRANCH, "main")
    assert proposal.forge.pull(BRANCH).state == "closed"
