"""`@value`: a frozen dataclass that is quick to define.

`@dataclass` writes and compiles six methods for each class, on every start. The core has over a hundred classes, and
that was a third of a short command's time. These share one set, which behaves as the written ones do.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value(*, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """In place of `@dataclass(frozen=True)`, for a class without `__post_init__`. Its subclasses need it too."""

    def define(cls: type[T]) -> type[T]:
        for name, method in _METHODS.items():
            setattr(cls, name, method)
        return dataclass(kw_only=kw_only, init=False, repr=False, eq=False)(cls)

    return define


@cache
def _fields(cls: type) -> tuple[Field[Any], ...]:
    return fields(cls)


def _init(self: Any, /, *args: object, **given: object) -> None:
    if args:
        placed = dict(zip(self.__match_args__, args, strict=False))
        if len(placed) < len(args) or placed.keys() & given.keys():
            raise TypeError(f"{type(self).__name__}() got too many arguments")
        given |= placed
    own = vars(self)
    for each in _fields(self.__class__):  # In this order, on which stored digests depend.
        if (found := given.pop(each.name, each.default)) is not MISSING:
            own[each.name] = found
        elif each.default_factory is not MISSING:
            own[each.name] = each.default_factory()
        else:
            raise TypeError(f"{type(self).__name__}() needs {each.name}")
    if given:
        raise TypeError(f"{type(self).__name__}() has no {', '.join(given)}")


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in _fields(self.__class__) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


@cache
def _compared(cls: type) -> Callable[[Any], object]:
    return attrgetter("__class__", *(each.name for each in _fields(cls) if each.compare))


def _eq(self: Any, other: object) -> Any:
    compared = _compared(self.__class__)
    return compared(self) == compared(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_compared(self.__class__)(self))


def _refuse_change(self: Any, name: str, *_: object) -> None:
    raise FrozenInstanceError(f"{type(self).__name__}.{name} cannot change")


_METHODS = {
    "__init__": _init,
    "__repr__": _repr,
    "__eq__": _eq,
    "__hash__": _hash,
    "__setattr__": _refuse_change,
    "__delattr__": _refuse_change,
}
