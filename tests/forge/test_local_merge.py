import pytest
from support.local_forge import BRANCH, Proposal, commit, files_in, git, new_repository, write

from army.core.errors import Moved, Refused, Unavailable

START = {"a.txt": "one", "b.txt": "one", "old/gone.txt": "one", ".gitignore": "*.env\n"}


@pytest.fixture
def repo(tmp_path):
    return new_repository(tmp_path / "商店 shop", START)


@pytest.mark.parametrize(
    ("method", "history"),
    [
        ("squash", ["Operator: Fix totals", "Operator: Meanwhile", "Operator: Start"]),
        ("merge", ["Operator: Fix totals", "Operator: Meanwhile", "Operator: Start"]),
        ("rebase", ["Mei: Change", "Operator: Change", "Operator: Meanwhile", "Operator: Start"]),
    ],
)
def test_each_method_lands_the_branch_on_a_base_that_moved(repo, method, history):
    proposal = Proposal(repo, {"a.txt": "two"}, merge_method=method)
    git(proposal.clone, "config", "user.name", "Mei")
    proposal.push({"a.txt": "three"})
    new = proposal.merge(commit(repo, {"b.txt": "two"}, "Meanwhile"))
    assert git(repo, "log", "--first-parent", "--format=%an: %s").splitlines() == history
    assert (proposal.sha in git(repo, "log", "-1", "--format=%P")) == (method == "merge")
    assert files_in(repo) == START | {"a.txt": "three", "b.txt": "two"}
    assert git(repo, "status", "--porcelain") == ""
    assert proposal.merge() == new == proposal.forge.pull(BRANCH).merge_sha == git(repo, "rev-parse", "main")


def test_a_branch_that_resolved_a_conflict_is_squashed_in_place_of_a_rebase(repo):
    proposal = Proposal(repo, {"a.txt": "ours"}, merge_method="rebase")
    base = commit(repo, {"a.txt": "theirs"})
    with pytest.raises(Refused, match=r"conflicts with its target in a\.txt"):
        proposal.merge(base)
    git(proposal.clone, "pull", "-q", "--no-rebase", "--no-edit", "-s", "ours")
    proposal.push()
    proposal.merge(base)
    assert ((repo / "a.txt").read_text(), git(repo, "log", "-1", "--format=%P")) == ("ours", base)


def test_nothing_is_merged_once_the_branch_or_the_base_has_moved(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    base = commit(repo, {"b.txt": "two"})
    with pytest.raises(Moved, match="main"):
        proposal.merge()
    git(repo, "branch", "-f", BRANCH, git(repo, "commit-tree", "-p", BRANCH, "-m", "More", f"{BRANCH}^{{tree}}"))
    with pytest.raises(Moved, match=BRANCH):
        proposal.merge(base)
    assert git(repo, "rev-parse", "main") == base


@pytest.mark.parametrize(
    ("work", "staged"),
    [
        ({"a.txt": "mine"}, False),
        ({"a.txt": "mine"}, True),
        ({"a.txt": None}, False),
        ({"old/gone.txt": "mine"}, False),
        ({"new/file.txt": "untracked"}, False),
        ({"new": "a file where a folder goes"}, False),
        ({"new/file.txt/inner": "a folder where a file goes"}, False),
        ({"test.env": "ignored"}, False),
    ],
    ids=str,
)
def test_work_in_the_way_is_refused_and_nothing_is_touched(repo, work, staged):
    proposal = Proposal(repo, {"a.txt": "two", "old/gone.txt": None, "new/file.txt": "new", "test.env": "new"})
    write(repo, work)
    if staged:
        git(repo, "add", "-A")
    before = files_in(repo), git(repo, "status", "--porcelain")
    with pytest.raises(Refused, match=next(iter(work))):
        proposal.merge()
    assert (files_in(repo), git(repo, "status", "--porcelain")) == before
    assert (proposal.forge.branch_head("main"), proposal.forge.pull(BRANCH).state) == (proposal.target_head, "open")


def test_unrelated_work_stays_as_it_was(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    write(repo, {"b.txt": "staged"})
    git(repo, "add", "b.txt")
    write(repo, {"b.txt": "edited", "notes.txt": "mine"})
    proposal.merge()
    assert files_in(repo) == START | {"a.txt": "two", "b.txt": "edited", "notes.txt": "mine"}
    assert git(repo, "status", "--porcelain").splitlines() == ["MM b.txt", "?? notes.txt"]


def test_files_folders_links_and_modes_change_places(repo):
    proposal = Proposal(repo, {"a.txt": None, "a.txt/inner": "x", "old/gone.txt": None, "old": "now a file"})
    (proposal.clone / "link").symlink_to("b.txt")
    (proposal.clone / "b.txt").chmod(0o755)
    git(proposal.clone, "add", "-A")
    git(proposal.clone, "commit", "-qm", "Link")
    proposal.push()
    proposal.merge()
    assert files_in(repo) == files_in(proposal.clone)
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("kind", ["bare", "linked", "elsewhere", "sparse"])
def test_the_base_moves_in_any_kind_of_repository(repo, tmp_path, kind):
    path = tmp_path / "other"
    if kind == "bare":
        git(repo, "clone", "-q", "--bare", ".", path)
    elif kind == "linked":
        git(repo, "worktree", "add", "-qb", "feature", path)
    else:
        path = repo
        git(repo, *(("switch", "-qc", "feature") if kind == "elsewhere" else ("sparse-checkout", "set", "docs")))
    new = Proposal(path, {"a.txt": "two", "old/gone.txt": "two"}).merge()
    assert git(path, "rev-parse", "main") == new
    assert (repo / "a.txt").read_text() == ("two" if kind in ("linked", "sparse") else "one")
    assert git(repo, "status", "--porcelain") == ""


def test_a_base_that_is_being_rebased_waits(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    git(repo, "-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "-i", "--root")
    with pytest.raises(Refused, match="being rebased"):
        proposal.merge()


def test_a_locked_index_waits(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    (repo / ".git/index.lock").touch()
    with pytest.raises(Unavailable, match=r"index\.lock"):
        proposal.merge()
    assert files_in(repo) == START


@pytest.mark.slow
def test_lfs_files_arrive_with_their_content(repo):
    git(repo, "lfs", "install")
    commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "first take"})
    Proposal(repo, {"old.bin": "second take", "new.bin": "footage"}).merge()
    assert git(repo, "show", "main:new.bin").startswith("version https://git-lfs")
    assert [(repo / name).read_text() for name in ("old.bin", "new.bin")] == ["second take", "footage"]
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.slow
def test_a_merge_killed_at_every_step_lands_once(repo):
    proposal = Proposal(repo, {"a.txt": "two", "old/gone.txt": None, "new/file.txt": "new"})
    seen = set()
    for _ in proposal.killed_merges():
        landed = git(repo, "rev-parse", "main") != proposal.target_head
        assert (proposal.forge.pull(BRANCH).state == "merged") == landed
        seen.add(((repo / "a.txt").read_text(), (repo / "new/file.txt").exists(), landed))
    assert seen == {("one", False, False), ("two", False, False), ("two", True, False), ("two", True, True)}
    assert git(repo, "log", "--format=%s").splitlines() == ["Fix totals", "Start"]
    assert git(repo, "status", "--porcelain") == ""
    assert files_in(repo) == files_in(proposal.clone)
