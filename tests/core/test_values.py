"""`@value` must do what `@dataclass(frozen=True)` does, so each test runs on both."""

import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from army.core.values import value


@value()
class Shared:
    name: str
    size: int = 1
    tags: tuple = field(default_factory=tuple, repr=False)
    seen_at: float = field(default=0, compare=False, kw_only=True)


@dataclass(frozen=True)
class Written:
    name: str
    size: int = 1
    tags: tuple = field(default_factory=tuple, repr=False)
    seen_at: float = field(default=0, compare=False, kw_only=True)


pytestmark = pytest.mark.parametrize("kind", [Shared, Written])


def test_it_is_built_shown_and_compared_by_its_fields(kind):
    one = kind(seen_at=5, size=2, name="a")

    assert list(vars(one).items()) == [("name", "a"), ("size", 2), ("tags", ()), ("seen_at", 5)]
    assert repr(one) == f"{kind.__name__}(name='a', size=2, seen_at=5)"
    assert {one, kind("a", 2), pickle.loads(pickle.dumps(one)), replace(one, seen_at=6)} == {one}
    assert one not in (replace(one, tags=("x",)), ("a", 2, ()), (Written if kind is Shared else Shared)("a", 2))


@pytest.mark.parametrize(
    ("args", "named"), [((), {}), (("a",), {"name": "a"}), (("a",), {"colour": 1}), (("a", 1, (), 5), {})]
)
def test_wrong_arguments_are_refused(kind, args, named):
    with pytest.raises(TypeError):
        kind(*args, **named)


def test_it_cannot_change(kind):
    with pytest.raises(FrozenInstanceError):
        kind("a").size = 2
    with pytest.raises(FrozenInstanceError):
        del kind("a").size
