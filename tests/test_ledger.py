import json
import multiprocessing
import shutil
import time

import pytest

from army.core import events
from army.core.briefs import Feedback
from army.core.errors import ConfigError
from army.core.events import Approved, Cancelling, Ended, Opened
from army.core.forge_types import Ref
from army.home import Home
from army.ledger.store import Ledger
from army.ledger.tail import Tail

TASK = Ref("商店", 1)
OLD_LINE = {"ts": "2025-03-01T09:00:00+08:00", "role": "worker", "task": "shop#1", "issue": "1", "result": "ok"}


@pytest.fixture
def ledger():
    ledger = Ledger(Home.from_env())
    ledger.append(Opened(title="退款\u2028没有计入"), TASK)
    ledger.append(Approved(kind="merge", sha="a" * 40, by="mei"), TASK)
    return ledger


def names(ledger):
    return [event.name for event in ledger.history(TASK)]


def test_a_line_has_the_original_fields_and_is_one_line_to_any_reader(ledger):
    first, _ = map(json.loads, ledger.path.read_text().splitlines())
    assert {"ts", "role", "task", "issue", "duration_s", "tokens", "files_touched", "result", "v"} < first.keys()
    assert ledger.history(TASK)[0].title == "退款\u2028没有计入"


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"  \n\n"),
        lambda data: data.rstrip(b"\n"),
    ],
    ids=["BOM", "CRLF", "blank lines", "no last newline"],
)
def test_it_reads_the_same_however_an_editor_saved_it(ledger, saved):
    assert names(ledger) == ["opened", "approved"]
    ledger.path.write_bytes(saved(ledger.path.read_bytes()))
    assert names(ledger) == ["opened", "approved"]
    ledger.append(Cancelling(), TASK)
    assert (names(ledger), ledger.damaged_lines()) == (["opened", "approved", "cancelling"], [])


@pytest.mark.parametrize(
    "damage", [b'{"event": "approved", "sha": "b', b"\0\0\0\0", b"[1]\n", b'{"event": "approved"}\n', b"\xff\xfe\n"]
)
def test_a_torn_or_damaged_line_is_reported_and_skipped_and_the_next_is_whole(ledger, damage):
    with ledger.path.open("ab") as file:
        file.write(damage)
    assert (names(ledger), ledger.damaged_lines()) == (["opened", "approved"], [3])
    ledger.append(Cancelling(), TASK)
    assert (names(ledger), ledger.damaged_lines()) == (["opened", "approved", "cancelling"], [3])


@pytest.mark.parametrize(
    "odd", [{}, {"ts": None, "issue": 10**30, "project": "shop"}, {"event": "of_a_later_release"}, {"ts": 1e999}]
)
def test_a_line_without_a_known_event_is_shown_and_decides_nothing(ledger, odd):
    with ledger.path.open("a") as file:
        print(json.dumps(OLD_LINE | odd), file=file)
    assert [line["role"] for _, line in ledger.lines()] == ["army", "army", "worker"]
    assert (names(ledger), ledger.damaged_lines()) == (["opened", "approved"], [])


def test_a_number_rewritten_as_text_still_belongs_to_its_task(ledger):
    ledger.path.write_text(ledger.path.read_text().replace('"issue": 1', '"issue": "1"'))
    assert '"issue": "1"' in ledger.path.read_text()
    assert (names(ledger), ledger.open_tasks()) == (["opened", "approved"], [TASK])


def test_a_ledger_in_another_encoding_is_named_and_left_alone(ledger):
    ledger.path.write_text(ledger.path.read_text(), encoding="utf-16")
    with pytest.raises(ConfigError, match="UTF-16"):
        ledger.open_tasks()


def test_a_newer_format_is_refused(ledger):
    with ledger.path.open("a") as file:
        print(json.dumps({"v": 2}), file=file)
    with pytest.raises(ConfigError, match="format 2"):
        ledger.open_tasks()


def test_the_index_follows_a_restored_ledger_and_survives_its_own_damage(ledger):
    backup = ledger.path.read_bytes()
    ledger.append(Ended(state="done"), TASK)
    assert ledger.open_tasks() == []
    ledger.path.write_bytes(backup)
    assert ledger.open_tasks() == [TASK]
    (index,) = Home.from_env().cache.glob("ledger*")
    index.write_bytes(b"\0" * 5000)
    assert ledger.open_tasks() == [TASK]
    shutil.rmtree(Home.from_env().cache)
    assert ledger.open_tasks() == [TASK]
    shutil.rmtree(Home.from_env().cache)
    ledger.append(Ended(state="done"), TASK)
    assert ledger.open_tasks() == []


def test_an_edit_in_the_middle_that_keeps_the_size_is_noticed(ledger):
    for _ in range(20):
        ledger.append(Cancelling(), Ref("shop", 2))
    assert names(ledger) == ["opened", "approved"]
    ledger.path.write_bytes(ledger.path.read_bytes().replace(b'"kind": "merge"', b"\0" * 15))
    assert (names(ledger), ledger.damaged_lines()) == (["opened"], [2])


def heard(tail):
    news = tail.read()
    return [line["event"] for _, line in news.lines], news.replaced


def test_a_tail_gives_each_line_once_and_waits_for_the_rest_of_a_half_written_one(ledger):
    tail, from_the_start = Tail(ledger), Tail(ledger, since=0)
    assert not tail.has_news()
    ledger.append(Cancelling(), TASK)
    with ledger.path.open("ab", buffering=0) as file:
        file.write(b'{"event": "of_a_later')
        assert tail.has_news()
        assert [heard(tail), heard(tail)] == [(["cancelling"], False), ([], False)]
        file.write(b'_release"}\n')
    assert heard(tail) == (["of_a_later_release"], False)
    assert heard(from_the_start) == (["opened", "approved", "cancelling", "of_a_later_release"], False)


@pytest.mark.parametrize("restore", [shutil.copy, shutil.move, lambda _, path: path.unlink()], ids=["cp", "mv", "rm"])
@pytest.mark.parametrize("appended", [0, 5], ids=["shorter", "grown past its old size"])
def test_a_tail_says_that_the_ledger_was_replaced_and_gives_only_what_is_new(ledger, tmp_path, restore, appended):
    backup = shutil.copy(ledger.path, tmp_path / "backup")
    ledger.append(Ended(state="done"), TASK)
    tail = Tail(ledger, since=0)
    assert heard(tail) == (["opened", "approved", "ended"], False)
    restore(backup, ledger.path)
    time.sleep(0.002)
    for _ in range(appended):
        ledger.append(Cancelling(), TASK)
    assert heard(tail) == (["cancelling"] * appended, True)
    ledger.append(Ended(state="done"), TASK)
    assert heard(tail) == (["ended"], False)


def test_a_tail_goes_on_from_its_mark_or_else_gives_everything_again(ledger):
    tail = Tail(ledger)
    ledger.append(Cancelling(), TASK)
    assert heard(Tail.resume(ledger, tail.mark)) == (["cancelling"], False)
    assert heard(Tail.resume(ledger, "12 2026-01-01")) == (["opened", "approved", "cancelling"], True)
    ledger.path.write_bytes(ledger.path.read_bytes().replace(b"mei", b"lin"))
    assert heard(Tail.resume(ledger, tail.mark)) == (["opened", "approved", "cancelling"], True)


def append_many(issue):
    ledger = Ledger(Home.from_env())
    for count in range(1, 31):
        ledger.append(Cancelling(reason="x " * 5000), Ref("shop", issue))
        assert len(ledger.history(Ref("shop", issue))) == count


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_processes_append_and_read_side_by_side(ledger):
    with multiprocessing.get_context("fork").Pool(4) as pool:
        pool.map(append_many, range(4))
    assert (len(list(ledger.lines())), ledger.damaged_lines()) == (122, [])


TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "event",
    [
        Approved(kind="merge", sha="a" * 40, override=f"It works with {TOKEN}"),
        events.Heard(feedback=Feedback(source="review", text=f"Try {TOKEN}")),
        events.Rejected(kind="merge", sha="a" * 40, reason=f"Try {TOKEN}"),
        events.Retried(note=f"Try {TOKEN}"),
    ],
    ids=lambda event: event.name,
)
def test_a_token_in_what_a_person_said_is_not_kept(ledger, event):
    ledger.append(event, TASK)
    assert names(ledger)[-1] == event.name
    assert TOKEN not in ledger.path.read_text()
