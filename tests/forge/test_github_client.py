"""Tokens, ETags, limits and faults."""

import base64
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.github import Drop
from support.github.forges import new_forge, requests_of

from army.config.schema import Project
from army.core.errors import ConfigError, LoggedOut, Refused, Unavailable
from army.forge.github import pacing
from army.git.run import GitError, git
from army.home import Home
from army.text.secrets import mask
from army.workspace.mirror import Mirror


@pytest.fixture
def clock(monkeypatch):
    """Time passes only by sleeping, and no sleep is real."""

    class Clock:
        now = time.time()
        slept = 0

        def sleep(self, seconds):
            self.now += seconds
            self.slept += seconds

    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    return clock


def test_an_idle_tick_in_a_new_process_is_one_request_and_no_quota(hub, shop):
    new_forge().eligible()
    hub.requests.clear()

    assert new_forge().eligible() == {}
    assert [request.status for request in hub.requests] == [304]
    assert hub.quota_used == 0


def test_making_a_forge_imports_no_http_library():
    code = "import sys, army.forge.github; print({'github', 'requests'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_token_is_never_written_to_disk_and_is_masked_in_both_forms(hub, shop, forge):
    forge.issue(shop.open_issue("A", labels=["auto-eligible"]))
    hub.limit("primary", 100)
    with pytest.raises(Unavailable):
        forge.eligible()

    basic = base64.b64encode(f"x-access-token:{hub.token}".encode()).decode()
    stored = "".join(f"{file} {file.read_text()}" for file in Home.from_env().root.rglob("*") if file.is_file())
    assert "auto-eligible" in stored
    assert hub.token not in stored and basic not in stored
    assert mask(f"{hub.token} {basic}") == "[masked] [masked]"


def test_a_damaged_cache_costs_only_requests(shop, forge):
    number = shop.open_issue("A", labels=["auto-eligible"])
    before = forge.issue(number)
    for file in (Home.from_env().cache / "github").iterdir():
        file.write_text('{"at": ')

    assert forge.issue(number) == before


def test_the_token_comes_from_gh_token_then_github_token_then_gh(hub, shop, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_TOKEN", "not-the-right-one")
    assert new_forge().eligible() == {}

    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(ConfigError, match="does not accept the token from GITHUB_TOKEN"):
        new_forge().eligible()

    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="no token") as missing:
        new_forge().eligible()
    assert "gh auth login" in missing.value.next

    (tmp_path / "gh").write_text(f'#!/bin/sh\n[ "$*" = "auth token --hostname 127.0.0.1" ] && echo {hub.token}\n')
    (tmp_path / "gh").chmod(0o755)
    assert new_forge().eligible() == {}
    assert mask(hub.token) == "[masked]"


@pytest.mark.parametrize(
    ("name", "value", "words"), [("GITHUB_API_URL", "github.example", "not a URL"), ("GH_TOKEN", "a\nb", "line break")]
)
def test_a_mistyped_variable_is_named(shop, monkeypatch, name, value, words):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=f"{name}.*{words}"):
        new_forge().eligible()


def test_a_repository_out_of_sight_is_an_error_and_not_a_deleted_issue(hub, shop, forge):
    number = shop.open_issue("A")
    forge.default_branch()
    hub.repos.clear()

    for call in (forge.eligible, lambda: forge.issue(number), lambda: forge.pull_branch(number)):
        with pytest.raises(ConfigError, match="no repository acme/shop"):
            call()


def test_a_new_page_after_a_full_one_is_not_hidden_by_a_304(hub, shop, forge):
    hub.check_replies = False
    number = shop.open_issue("A")
    for index in range(100):
        shop.comment(number, f"Comment {index}")
    assert len(forge.issue(number).comments) == 100

    shop.comment(number, "One more")

    assert forge.issue(number).comments[-1].body == "One more"


def test_every_page_is_read_and_each_is_conditional(hub, shop, forge):
    hub.check_replies = False
    numbers = {shop.open_issue("A", labels=["auto-eligible"]) for _ in range(230)}

    assert set(forge.eligible()) == numbers
    hub.requests.clear()
    assert set(forge.eligible()) == numbers
    assert [request.status for request in hub.requests] == [304] * 3


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(("kind", "wait"), [("primary", 900), ("secondary", 900), ("unannounced", 60)])
def test_a_rate_limit_silences_every_process_until_it_ends(hub, forge, clock, kind, wait, status):
    hub.limit(kind, 900, status=status)
    with pytest.raises(Unavailable) as limited:
        forge.eligible()
    assert limited.value.not_before == pytest.approx(clock.now + wait, abs=2)

    shutil.rmtree(Home.from_env().cache, ignore_errors=True)
    with pytest.raises(Unavailable, match="rate limit"):
        new_forge().relabel(1, add=["bug"])
    assert (len(hub.requests), clock.slept) == (1, 0)

    clock.now += 903
    assert forge.eligible() == {}


def test_the_wait_grows_while_an_unannounced_limit_lasts(hub, forge, clock):
    hub.limit("unannounced", 9000)
    waits = []
    for _ in range(3):
        with pytest.raises(Unavailable) as limited:
            forge.eligible()
        waits.append(round(limited.value.not_before - clock.now))
        clock.now = limited.value.not_before

    assert waits == [60, 120, 240]


def test_a_burst_of_writes_is_not_delayed_and_a_flood_stays_under_the_limits(hub, shop, forge, clock, monkeypatch):
    monkeypatch.setattr(pacing, "PER_HOUR", 100)
    hub.metered, hub.check_replies = True, False
    number, start, times = shop.open_issue("A"), clock.now, []
    forge.eligible()
    for _ in range(100):
        forge.relabel(number, add=["bug"])
        times.append(clock.now)

    assert times[9] == start
    assert all(later - earlier >= 60 for earlier, later in zip(times, times[80:], strict=False))
    with pytest.raises(Unavailable, match="in an hour") as spent:
        forge.relabel(number, add=["bug"])
    assert spent.value.not_before == start + 3600
    assert forge.eligible() == {}


@pytest.mark.parametrize("status", [502, None])
def test_a_failed_write_is_sent_once(hub, shop, forge, status):
    number = shop.open_issue("A")
    hub.fail("POST", after=True, status=status)

    with pytest.raises(Unavailable):
        forge.add_comment(number, "Hello", "operator")
    assert len(shop.issues[number].comments) == 1


def test_a_403_for_missing_rights_is_not_taken_for_a_limit(hub, shop, forge):
    hub.denied.add("issues:write")
    with pytest.raises(Refused, match="refused to label #1: Resource not accessible"):
        forge.relabel(shop.open_issue("A"), add=["bug"])
    assert forge.eligible() == {}


def test_a_renamed_repository_is_read_and_written(hub, shop, forge):
    number = shop.open_issue("A", labels=["auto-eligible"])
    forge.default_branch()
    shop.push("army/issue-1", {"app.py": "two\n"})
    pull = shop.open_pull("army/issue-1")
    shop.rename("newco/store")

    forge.relabel(number, add=["army/ready"])
    shop.rename("other/store")
    assert forge.issue(number).labels == ("auto-eligible", "army/ready")
    assert forge.pull("army/issue-1").number == pull
    assert len(requests_of(hub, new_forge().eligible)) == 1


def test_threads_get_their_own_replies(hub, shop, forge):
    numbers = [shop.open_issue(f"Issue {index + 1}") for index in range(8)] * 8
    with ThreadPoolExecutor(8) as pool:
        assert [issue.title for issue in pool.map(forge.issue, numbers)] == [f"Issue {each}" for each in numbers]


def test_git_reaches_the_repository_only_with_the_remotes_environment(hub, shop, forge, tmp_path):
    remote, clone = forge.remote(), tmp_path / "clone"
    with pytest.raises(GitError):
        git(tmp_path, "clone", remote.url, "clone")
    git(tmp_path, "clone", remote.url, "clone", env=remote.env)
    seen = []
    hub.on_write = lambda when, request: seen.append((when, str(request), shop.head("new")))

    git(clone, "push", "origin", "HEAD:refs/heads/new", env=remote.env)

    assert seen == [("before", "PUSH /acme/shop.git", None), ("after", "PUSH /acme/shop.git", shop.head("main"))]
    assert hub.token not in f"{remote} {(clone / '.git/config').read_text()}"


def test_a_write_dropped_by_the_hook_before_it_acts_does_not_happen(hub, shop, forge):
    def drop(when, request):
        raise Drop

    hub.on_write = drop
    with pytest.raises(Unavailable, match="did not answer"):
        forge.create_issue("key", "A", "")
    assert shop.issues == {}


def test_the_stand_in_objects_to_a_key_that_github_would_ignore(hub, shop, forge):
    with pytest.raises(Unavailable):
        forge._repo.send("POST", "issues", {"title": "A", "bodyy": "B"})
    assert "GitHub would ignore {'bodyy'}" in hub.problems.pop()


def test_the_probe_names_each_missing_permission_and_changes_nothing(hub, shop, forge):
    def problems():
        return [f"{each.status} {each.message} {each.fix}" for each in forge.probe() if each.status != "ok"]

    assert problems() == []

    hub.denied = {"pulls:write", "actions:write", "checks:read"}
    assert [each.partition(": army")[0] for each in problems()] == ["fail Pull requests: write", "warn Actions: write"]

    hub.denied, shop.merge_methods = {"checks:read", "actions:read"}, {"rebase"}
    method, ci = problems()
    assert "Set `merge_method` to rebase" in method
    assert "cannot read CI" in ci
    assert all(request.status >= 400 for request in hub.writes)


def test_a_token_that_git_finds_refused_is_a_lost_login(hub, shop, forge):
    mirror = Mirror(Home.from_env(), Project(name="shop", repo="acme/shop"), forge.remote)
    mirror.fetch(head := shop.head("main"))
    newer, hub.token = shop.push("main", {"a": "b"}), "another"

    for talk in (lambda: mirror.fetch(newer), lambda: mirror.push(head, "army/1", expected=None)):
        with pytest.raises(LoggedOut, match="does not accept the token that git gave it"):
            talk()
