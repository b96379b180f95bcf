"""What a diff shows, and comments on its lines."""

import json
import re

import pytest
from support.cast import FIX, deliver
from support.pages import words

from army.core.line_comments import answers_in


def files(page):
    return re.findall(r'data-path="([^"]*)"', page)


def comment(sha, text, **more):
    return {
        "sha": sha,
        "path": "totals.py",
        "first": 2,
        "last": 2,
        "code": "+    return sum(items)",
        "text": text,
    } | more


def reject(board, sha, *comments, text=""):
    return board.post("/tasks/shop/1/reject", sha=sha, text=text, comments=json.dumps(comments))


@pytest.mark.slow
def test_after_a_rejection_the_diff_opens_on_what_is_new_without_the_bases_changes(world, board):
    first = world.status(world.ready())["sha"]
    assert reject(board, first, text="Say what it does").ok
    world.push("main", {"theirs.py": "theirs = 1\n"})
    world.git("worktree", "add", "-q", str(aside := world.path.with_name("merging")), "army/issue-1")
    world.git("-C", str(aside), "merge", "-q", "--no-edit", "main")
    world.git("worktree", "remove", str(aside))
    world.worker.will(deliver({"notes.md": "It adds up.\n"}))
    world.tick()
    second = world.status(1)["sha"]
    assert "theirs.py" in world.files("army/issue-1")

    page = board.html(f"/tasks/shop/1/diff/{second}")
    assert files(page) == ["notes.md"]
    assert f"An approval is of the whole of {second[:7]}" in page
    assert files(board.html(f"/tasks/shop/1/diff/{second}?since=base")) == [
        "notes.md",
        "tests/test_refunds.py",
        "totals.py",
    ]
    assert f'name="sha" value="{second}"' in board.html("/tasks/shop/1/approve")
    assert files(board.html(f"/tasks/shop/1/diff/{first}")) == ["tests/test_refunds.py", "totals.py"]


@pytest.mark.slow
def test_after_a_conflict_the_diff_opens_on_how_it_was_settled(world, board):
    issue = world.ready()
    world.push("main", {"theirs.py": "theirs = 1\n", "totals.py": "total = sum\n"})
    world.worker.will(deliver({"totals.py": FIX}))
    world.approve(issue)

    page = board.html(f"/tasks/shop/1/diff/{world.status(issue)['sha']}")
    assert (files(page), "total = sum" in words(page)) == (["totals.py"], True)


def test_after_someone_elses_rejection_the_diff_opens_whole(world, board):
    first = world.status(world.ready())["sha"]
    world.do("reject", 1, "mei", "Say what it does")
    world.worker.will(deliver({"notes.md": "It adds up.\n"}))
    world.tick()

    path = f"/tasks/shop/1/diff/{world.status(1)['sha']}"
    assert (len(files(board.html(path))), f"Since {first[:7]}" in board.html(path)) == (3, True)
    assert files(board.html(f"{path}?since={first}")) == ["notes.md"]


def test_lock_files_and_generated_files_are_folded_and_a_change_cannot_fold_itself(world, board):
    world.push("main", {".gitattributes": "api/* linguist-generated\nkept.lock -linguist-generated\n"})
    names = ("uv.lock", "web/app.min.js", "api/client.py", "kept.lock", "hidden.py")
    made = {name: f"inside_{number} = 1\n" for number, name in enumerate(names)}
    world.worker.will(deliver({**made, ".gitattributes": "hidden.py linguist-generated\n"}))
    path = f"/tasks/shop/1/diff/{world.status(world.ready())['sha']}"

    page = words(board.html(path))
    assert sorted(re.findall(r"inside_(\d)", page)) == ["3", "4"]
    assert "uv.lock +1 −0 Viewed Lock file It is folded" in page
    assert "api/client.py +1 −0 Viewed Generated It is folded" in page
    assert "inside_0" in board.html(f"{path}?file={files(board.html(path)).index('uv.lock')}")


def test_odd_files_are_named_and_side_by_side_pairs_the_lines(world, board):
    shell = (
        "git mv tests/test_sums.py 'tests/test_总 和.py'; printf 'a\\0b' > logo.bin; printf x > 'say \"hi\"'; ln -s a b"
    )
    world.worker.will(deliver({"totals.py": FIX}, shell=shell))
    path = f"/tasks/shop/1/diff/{world.status(world.ready())['sha']}"

    page = board.html(f"{path}?layout=split")
    assert files(page) == ["b", "logo.bin", "say &#34;hi&#34;", "tests/test_总 和.py", "totals.py"]
    for remark in ("New file, with mode 120000", "Binary file", "No newline", "Renamed from tests/test_sums.py"):
        assert remark in page
    sides = re.findall(r'class="(\w+)" data-side="(\w+)" data-line="(\d)"', page.partition('data-path="totals.py"')[2])
    assert sides == [("same", "old", "1"), ("same", "new", "1"), ("del", "old", "2"), ("add", "new", "2")]


@pytest.mark.slow
def test_line_comments_reach_the_worker_whole_and_keep_their_numbers_through_the_rounds(world, board):
    sha, token = world.status(world.ready())["sha"], "ghp_" + "a" * 36
    assert reject(board, sha).json()["code"] == "no_reason"
    assert reject(board, sha, {"text": "no place"}).json()["code"] == "bad_form"
    assert reject(board, sha, comment(sha, f"Not {token}", code="+<!-- a remark -->\n+```")).ok
    assert "totals.py:2" in board.html("/tasks/shop/1")
    world.worker.will(
        deliver({"a.py": "a = 1\n"}, "All done."), deliver({"b.py": "b = 1\n"}, "[C2] Kept: it is quick.")
    )
    world.tick()

    assert (
        f"[C1] totals.py:2, at {sha[:7]}:\n\n    +<!-- a remark -->\n    +```\n\nNot [masked]"
        in world.worker.prompts[-1]
    )
    assert token not in world.home.ledger.read_text()
    assert "Worker It gave no answer to this comment alone. Its summary: All done." in words(
        board.html("/tasks/shop/1")
    )

    sha = world.status(1)["sha"]
    assert reject(board, sha, comment(sha, "为什么删掉", side="old"), text="Nearly").ok
    world.tick()
    assert f"Nearly\n\n[C2] totals.py:2, before {sha[:7]}:" in world.worker.prompts[-1]
    assert "operator 为什么删掉 Worker Kept: it is quick." in words(board.html("/tasks/shop/1"))
    assert "删掉" in board.html("/search?q=删掉").partition('id="matches"')[2]


ANSWERS = {
    "Fixed it.\n\n[C1] Renamed.\n[C2]: Kept,\nsince it is used.": {1: "Renamed.", 2: "Kept,\nsince it is used."},
    "- **[C3]** 已修改\n- **[C4]**：同 [C3]\n\nAll tests pass.": {3: "已修改", 4: "同 [C3]"},
    "No tags, and C1 is none.": {},
}


@pytest.mark.parametrize(("summary", "answers"), ANSWERS.items())
def test_answers_are_found_in_a_summary(summary, answers):
    assert answers_in(summary) == answers
