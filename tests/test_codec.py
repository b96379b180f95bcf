"""The codec must read and write every stored class as pydantic's own adapter does."""

from dataclasses import fields, is_dataclass
from typing import Literal, get_args, get_origin

from pydantic import TypeAdapter

from army.core.forge_types import Snapshot
from army.ledger.codec import decode, encode
from army.ledger.lines import Event

SIMPLE = {str: "退款", int: 7, float: 1.5, bool: True}
ODD = (None, "7", 7, 1.5, True, "", [], ["shop", "1"], [["shop", 1]], {})


def filled(kind):
    """With something in every field."""
    if is_dataclass(kind):
        return kind(**{each.name: filled(each.type) for each in fields(kind)})
    if hasattr(kind, "_make"):
        return kind._make(map(filled, kind.__annotations__.values()))
    if not (args := get_args(kind)):
        return SIMPLE[kind]
    if get_origin(kind) is Literal:
        return args[-1]
    if get_origin(kind) is dict:
        return {filled(args[0]): filled(args[1])}
    return (filled(args[0]),) if get_origin(kind) is tuple else filled(args[0])


def outcome(read, *data):
    try:
        return repr(read(*data))
    except ValueError:
        return "refused"


def test_it_agrees_with_pydantic():
    for kind in (Snapshot, *Event.types.values()):
        adapter, whole = TypeAdapter(kind), filled(kind)
        written = encode(whole)
        assert (written, decode(kind, written | {"unknown": 1})) == (adapter.dump_python(whole), whole)

        for name in written:
            without = {key: each for key, each in written.items() if key != name}
            for data in (without, *(without | {name: odd} for odd in ODD)):
                assert outcome(decode, kind, data) == outcome(adapter.validate_python, data), (kind, name)
