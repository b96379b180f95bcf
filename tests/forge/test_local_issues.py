import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.local_forge import Proposal, forge_at, new_repository

from army.core.errors import ConfigError, Refused
from army.git.run import git
from army.home import Home


@pytest.fixture
def repo(tmp_path):
    return new_repository(tmp_path / "shop", {"a.txt": "one"})


def test_reading_before_the_first_write_creates_nothing(repo):
    forge = forge_at(repo)
    assert (forge.eligible(), forge.issue(1), forge.pull("army/issue-1")) == ({}, None, None)
    assert forge.default_branch() == "main"
    assert not Home.from_env().root.exists()


def test_issues_count_without_gaps_and_keep_their_labels_apart_from_pull_requests(repo):
    proposal = Proposal(repo, {"a.txt": "two"})
    forge = proposal.forge
    assert [forge.create_issue(key, "Title", "", ["Auto-Eligible"]) for key in "aba"] == [1, 2, 1]
    forge.relabel(proposal.pull.number, add=["army/audited"])
    forge.close_issue(2, completed=True)
    assert forge.eligible() == {1: ("auto-eligible",)}
    assert forge.pull("army/issue-1").labels == ("army/audited",)
    assert forge.issue(proposal.pull.number) is None


def test_projects_count_together_only_where_their_branches_could_collide(repo, tmp_path):
    other = new_repository(tmp_path / "blog", {"a.txt": "one"})
    git(repo, "worktree", "add", "-q", str(linked := tmp_path / "linked"))
    forges = [forge_at(repo, "api"), forge_at(repo, "web"), forge_at(other, "blog"), forge_at(linked, "linked")]
    assert [forge.create_issue("key", "Title", "") for forge in forges] == [1, 2, 1, 3]
    assert forges[0].issue(2) is None


def test_writers_at_once_get_one_number_for_each_key(repo):
    with ThreadPoolExecutor(8) as pool:
        numbers = list(pool.map(lambda n: forge_at(repo).create_issue(str(n // 2), "Title", ""), range(16)))
    assert numbers[::2] == numbers[1::2]
    assert sorted(numbers[::2]) == list(range(1, 9))


def test_armys_comment_is_edited_in_place_and_a_persons_has_no_key(repo):
    forge = forge_at(repo)
    stale = forge.issue(forge.create_issue("key", "0123", "caf\udce9"))
    forge.put_comment(stale, "status", "Triage")
    forge.add_comment(1, "请修复", "mei")
    forge.put_comment(stale, "status", "Review")
    issue = forge.issue(1)
    assert (issue.title, issue.body) == ("0123", "caf?")
    assert [(each.key, each.author, each.body) for each in issue.comments] == [
        ("status", "army", "Review"),
        (None, "mei", "请修复"),
    ]


def test_a_comment_on_an_unknown_issue_is_refused(repo):
    with pytest.raises(Refused, match="no issue #7"):
        forge_at(repo).add_comment(7, "Hello", "mei")


def test_a_newer_or_damaged_database_is_named_and_left_alone(repo):
    forge = forge_at(repo)
    forge.create_issue("key", "Title", "")
    file = Home.from_env().data / "forge.sqlite"
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 2")
    before = file.read_bytes()
    with pytest.raises(ConfigError, match="format 2, from a newer army"):
        forge.close_issue(1, completed=True)
    assert file.read_bytes() == before
    file.write_text("not a database" * 100)
    with pytest.raises(ConfigError, match="is damaged"):
        forge.eligible()
