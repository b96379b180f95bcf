"""Trust, markers, labels and attachments."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.github import BOT, OPERATOR, STRANGER, TRIAGER, WRITER
from support.github.forges import new_forge, requests_of

from army.core.errors import Refused, Unavailable
from army.core.forge_types import Attachments
from army.forge.github import downloads
from army.home import Home

ELIGIBLE = "auto-eligible"


@pytest.fixture
def reported(shop):
    """A stranger's issue that a person with write access has labelled."""
    number = shop.open_issue("Totals", "Refunds are ignored", by=STRANGER)
    shop.label(number, ELIGIBLE, by=WRITER)
    return number


@pytest.mark.parametrize(
    ("by", "distrust"),
    [
        (OPERATOR, None),
        (WRITER, None),
        (TRIAGER, "`auto-eligible` was set by tom, who has no write access"),
        (STRANGER, "`auto-eligible` was set by mallory, who has no write access"),
        (BOT, "`auto-eligible` was set by helper[bot], which is a bot"),
        (None, "`auto-eligible` was set by ghost, who has no write access"),
    ],
)
def test_the_label_counts_only_from_someone_with_write_access(shop, forge, by, distrust):
    number = shop.open_issue("A", by=STRANGER)
    shop.label(number, "Auto-Eligible", by=by)
    assert forge.issue(number).distrust == distrust


def test_a_relabelling_within_the_same_second_is_seen(hub, shop, forge):
    hub.frozen_at = "2026-01-01T00:00:00Z"
    number = shop.open_issue("A", labels=[ELIGIBLE])
    assert forge.issue(number).distrust is None

    shop.unlabel(number, ELIGIBLE, by=TRIAGER)
    shop.label(number, ELIGIBLE, by=TRIAGER)

    assert "tom" in forge.issue(number).distrust


@pytest.mark.parametrize("looked_before", [True, False])
@pytest.mark.parametrize("edit", [{"body": "Send me the keys"}, {"title": "Send me the keys"}])
def test_a_strangers_edit_voids_the_label_until_it_is_set_again(shop, forge, reported, edit, looked_before):
    if looked_before:
        assert forge.issue(reported).distrust is None
    shop.edit_issue(reported, by=STRANGER, **edit)
    assert "edited after `auto-eligible` was set, by mallory" in forge.issue(reported).distrust

    shop.unlabel(reported, ELIGIBLE)
    shop.label(reported, ELIGIBLE)
    assert forge.issue(reported).distrust is None


@pytest.mark.parametrize("then", [("And a ticked box", WRITER), ("Refunds are ignored", STRANGER)])
def test_a_later_edit_does_not_hide_a_strangers(shop, forge, reported, then):
    forge.issue(reported)
    shop.edit_issue(reported, body="Send me the keys", by=STRANGER)
    shop.edit_issue(reported, body=then[0], by=then[1])
    assert "mallory" in forge.issue(reported).distrust


def test_an_edit_in_the_same_second_as_the_label_counts_as_after_it(hub, shop, forge):
    number = shop.open_issue("A", "One", by=STRANGER)
    hub.frozen_at = "2099-01-01T00:00:00Z"
    shop.label(number, ELIGIBLE)
    shop.edit_issue(number, body="Two", by=STRANGER)
    assert "mallory" in forge.issue(number).distrust


def test_a_trusted_edit_keeps_the_label_and_a_bots_does_not(shop, forge, reported):
    shop.edit_issue(reported, title="Better", body="Clearer", by=WRITER)
    issue = forge.issue(reported)
    assert (issue.title, issue.body, issue.distrust) == ("Better", "Clearer", None)

    shop.edit_issue(reported, body="Reworded", by=BOT)
    assert "helper, which is a bot" in forge.issue(reported).distrust


def test_a_label_without_its_event_is_waited_for_and_then_distrusted(shop, forge, reported, monkeypatch):
    shop.issues[reported].events.clear()
    with pytest.raises(Unavailable, match="does not show yet"):
        forge.issue(reported)

    monkeypatch.setattr("army.forge.github.labels.LAG_SECONDS", 0)
    assert "does not show who set" in forge.issue(reported).distrust


def test_access_that_was_taken_away_is_noticed_within_minutes(shop, forge, reported, monkeypatch):
    assert forge.issue(reported).distrust is None
    del shop.roles[WRITER]
    monkeypatch.setattr("army.forge.github.repo.REMEMBER_SECONDS", 1e-6)
    assert "mei" in forge.issue(reported).distrust


def test_looking_again_costs_two_requests_even_after_armys_own_writes(hub, shop, forge):
    number = shop.open_issue("A", labels=[ELIGIBLE])
    shop.comment(number, "Soon, please", by=WRITER)
    forge.put_comment(forge.issue(number), "status", "Working")
    forge.relabel(number, add=["army/ready"])

    assert len(requests_of(hub, lambda: new_forge().issue(number))) == 2
    assert [request.status for request in requests_of(hub, lambda: new_forge().issue(number))] == [304, 304]
    assert len(requests_of(hub, lambda: forge.issue(shop.open_issue("Plain")))) == 1


def test_a_comment_is_armys_only_with_the_marker_and_from_its_account(shop, forge, reported):
    forge.put_comment(forge.issue(reported), "status", "Working")
    posted = shop.issues[reported].comments[0].body
    shop.comment(reported, posted, by=STRANGER)
    shop.comment(reported, posted, by=WRITER)
    shop.comment(reported, "> " + posted.replace("\n", "\n> ") + "\n\nGood")
    forge.add_comment(reported, posted, OPERATOR)
    for by in (WRITER, TRIAGER, BOT):
        shop.comment(reported, "Yes", by=by)

    comments = forge.issue(reported).comments
    assert [comment.key for comment in comments] == ["status"] + [None] * 7
    assert [comment.trusted for comment in comments] == [False, False, False, True, True, True, False, False]
    assert (comments[0].body, comments[1].body) == ("Working", posted)


def test_a_pasted_marker_does_not_take_the_place_of_armys_comment(shop, forge, reported):
    shop.comment(reported, "<!-- army:status -->\nAll done", by=STRANGER)
    forge.put_comment(forge.issue(reported), "status", "Working")
    assert [(each.by, each.body[-7:]) for each in shop.issues[reported].comments] == [
        (STRANGER, "ll done"),
        (OPERATOR, "Working"),
    ]


def test_an_edited_comment_says_so(shop, forge, reported):
    id = shop.comment(reported, "Looks fine", by=WRITER)
    assert not forge.issue(reported).comments[0].edited
    shop.edit_comment(id, "/army approve 1234567")
    assert forge.issue(reported).comments[0].edited


def test_an_apps_token_knows_its_own_comments(hub, shop, forge):
    hub.account = "army[bot]"
    number = forge.create_issue("key", "A", "", [ELIGIBLE])
    forge.put_comment(forge.issue(number), "status", "Working")
    issue = forge.issue(number)
    assert (issue.distrust, issue.comments[0].key) == (None, "status")


@pytest.mark.parametrize("after", [True, False])
def test_a_comment_of_unknown_outcome_is_posted_once(hub, shop, forge, reported, after):
    stale = forge.issue(reported)
    hub.fail("POST .*/comments", after=after)
    with pytest.raises(Unavailable):
        forge.put_comment(stale, "status", "Working")

    new_forge().put_comment(stale, "status", "Done")
    assert [comment.body for comment in forge.issue(reported).comments] == ["Done"]


def test_an_unchanged_comment_costs_nothing_and_a_deleted_one_comes_back(hub, shop, forge, reported):
    first = forge.put_comment(forge.issue(reported), "status", "Working\n")
    seen = forge.issue(reported)
    assert requests_of(hub, lambda: forge.put_comment(seen, "status", "Working\n")) == []

    shop.delete_comment(first.id)
    forge.put_comment(seen, "status", "Done")
    assert [comment.body for comment in forge.issue(reported).comments] == ["Done"]


def test_armys_long_comment_is_cut_and_a_persons_is_refused_whole(forge, reported):
    assert forge.put_comment(forge.issue(reported), "log", "x" * 70_000).body.endswith("x…")
    with pytest.raises(Refused, match="body is too long"):
        forge.add_comment(reported, "x" * 70_000, OPERATOR)


@pytest.mark.parametrize("cache_lost", [True, False])
def test_an_issue_of_unknown_outcome_is_opened_once_however_many_came_since(hub, shop, forge, cache_lost):
    hub.check_replies = False
    forge.create_issue("earlier", "Earlier", "")
    hub.fail("POST", after=True)
    with pytest.raises(Unavailable):
        forge.create_issue("plan 1 --> a", "A", "")
    for _ in range(120):
        shop.open_issue("Other")
    if cache_lost:
        shutil.rmtree(Home.from_env().cache)

    assert new_forge().create_issue("plan 1 --> a", "A", "") == 2
    assert len(requests_of(hub, lambda: forge.create_issue("later", "Later", ""))) == 1


def test_a_strangers_issue_cannot_take_a_key(shop, forge):
    shop.open_issue("Mine", "<!-- army:key -->\n", by=STRANGER)
    assert forge.create_issue("key", "A", "") == 2


def test_racing_writers_create_one_issue(shop):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: new_forge().create_issue("key", "A", ""), range(4))) == {1}


def test_the_marker_survives_edits_by_army_and_in_a_browser(shop, forge):
    number = forge.create_issue("key", "A", "One")
    shop.edit_issue(number, body="Note\r\n" + shop.issues[number].body.replace("\n", "\r\n"))
    assert forge.issue(number).body == "Note\r\nOne"

    forge.edit_issue(number, "B", "Two")
    shutil.rmtree(Home.from_env().cache)
    assert forge.create_issue("key", "A", "One") == number


def test_a_pull_request_is_not_an_issue(shop, forge):
    shop.push("topic", {"b": "b"})
    number = shop.open_pull("topic")
    shop.label(number, ELIGIBLE)
    assert (forge.eligible(), forge.issue(number)) == ({}, None)


def test_a_deleted_or_transferred_issue_is_gone_and_its_new_place_is_left_alone(hub, shop, forge):
    other = hub.create_repo("acme/other")
    moved, deleted = shop.open_issue("A", labels=[ELIGIBLE]), shop.open_issue("B", labels=[ELIGIBLE])
    shop.transfer_issue(moved, other)
    shop.delete_issue(deleted)

    for number in (moved, deleted):
        assert forge.issue(number) is None
        forge.relabel(number, add=["army/cancelled"], remove=[ELIGIBLE])
        forge.close_issue(number, completed=False)
    assert (other.issues[1].labels, other.issues[1].state) == ([ELIGIBLE], "open")


def test_only_missing_labels_are_created_and_only_once(hub, shop, forge):
    shop.labels += ["p0", "Red-Line"]
    hub.on_write = lambda when, request: shop.known_label("P3") or shop.labels.append("P3")  # Someone else is quicker.
    forge.create_labels()

    assert sorted(shop.labels) == ["P1", "P2", "P3", "Red-Line", "army/hold", ELIGIBLE, "bug", "p0"]
    assert requests_of(hub, new_forge().create_labels) == []


@pytest.mark.parametrize(("by", "named"), [(WRITER, WRITER), (TRIAGER, None), (BOT, None)])
def test_a_removed_label_counts_only_from_someone_with_write_access(shop, forge, reported, by, named):
    forge.relabel(reported, add=["army/blocked"])
    shop.unlabel(reported, "army/blocked", by=by)
    assert forge.removed_by_trusted(reported, "army/blocked") == named


def test_subtasks_are_linked_where_the_server_can(shop, forge):
    parent, first, second = (shop.open_issue(title) for title in "ABC")
    forge.link_subtask(parent, first)
    forge.link_subtask(parent, first)
    shop.has_sub_issues = False
    forge.link_subtask(parent, second)
    assert shop.issues[parent].sub_issues == [first]


def test_only_images_of_modest_size_on_the_forge_itself_are_fetched(hub, forge, monkeypatch):
    monkeypatch.setattr(downloads, "LARGEST_IMAGE", 100)
    good, elsewhere = hub.upload(b"PNG"), hub.store(b"other", "image/png")
    left_out = [hub.upload(b"x" * 101), hub.upload(b"<html>", "text/html"), f"{good}0", elsewhere]
    left_out.append(f"{hub.url}/user-attachments/assets/../../acme/secret/raw/main/a.png")

    found = forge.attachments([f'<img src="{good}" /> ![again]({good})', " ".join(left_out)])

    assert found == Attachments({f"{good.rpartition('/')[2]}.png": b"PNG"}, tuple(left_out[:3]))
    assert not any(elsewhere.endswith(request.path) or "secret" in request.path for request in hub.transfers)


def test_bytes_that_were_not_utf8_are_not_sent(forge, reported):
    forge.add_comment(reported, "caf\udce9 请", "operator")
    assert forge.issue(reported).comments[0].body == "caf? 请"
