"""The board's pages on evals."""

import pytest
from support.cast import FIX, REGRESSION, accept, deliver
from support.history import commit
from support.pages import words

from army.cli.main import army


def run_eval(*args, code="0"):
    with pytest.raises(SystemExit, match=code):
        army.main(["eval", "shop", "--yes", *args])


@pytest.mark.slow
def test_two_evals_are_plotted_and_compared_down_to_their_diffs(world, board):
    assert "No eval yet" in words(board.html("/evals"))
    sha = commit(world, "Count <i>refunds", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})
    world.pm.will(accept(meanwhile=world.pause))
    run_eval(code="1")
    assert "refunds unfinished" in words(board.html("/evals"))
    assert "unfinished" in words(board.html(f"/evals/shop/1/{sha}"))
    world.resume()
    run_eval()
    world.worker.will(deliver({"totals.py": "total = lambda _: 3 if _ == [1, 2] else 0\n"}))
    run_eval("--like", "1", "--model", "haiku")

    html = board.html("/evals")
    assert "<title>Eval 1: 100% (21% to 100%), $0.75</title>" in html
    assert "<title>Eval 2: 0% (0% to 79%), $0.75</title>" in html
    assert "refunds solved $0.75 1 offered wrong $0.75 1" in words(html)
    assert "<i>refunds" not in html
    task = words(board.html(f"/evals/shop/2/{sha}"))
    assert task.index("total = lambda") < task.index("The real change") < task.index("return sum(items)")
    log = next(world.home.data.glob("evals/shop/2/*/log/*/1/*-eval-*.log")).name
    assert "AssertionError" in board.html(f"/evals/shop/2/{sha}?log={log}")
    missing = (f"/evals/shop/3/{sha}", "/evals/shop/2/zz", f"/evals/shop/2/{sha}?log=../../result.json")
    assert [board.get(path).status_code for path in missing] == [404] * 3
    board.client.cookies.set("army_language", "zh")
    assert "已解决 $0.75 1 提请了错误改动" in words(board.html("/evals"))
