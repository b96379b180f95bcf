import pytest

from army.core.forge_types import Ref


@pytest.mark.parametrize(
    ("text", "project", "expected"),
    [
        ("shop#12", None, Ref("shop", 12)),
        (" shop 12\n", "blog", Ref("shop", 12)),
        ("#12", "blog", Ref("blog", 12)),
        ("12", "blog", Ref("blog", 12)),
        ("12", None, None),
        ("shop#0", None, None),
        ("shop#１２", None, None),
        ("shop#" + "9" * 30, None, None),
    ],
)
def test_a_task_is_named_the_same_way_at_every_door(text, project, expected):
    assert Ref.parse(text, project) == expected
