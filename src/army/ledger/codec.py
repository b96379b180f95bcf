"""Between the core's values and plain data, checked by pydantic's own engine.

A `TypeAdapter` would do the same, but takes 3 ms to prepare for each class, and every command reads a dozen. So the
classes are described to the engine here, and only what is left of their fields' types goes through one.
"""

from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from pydantic import TypeAdapter
from pydantic_core import CoreSchema, SchemaSerializer, SchemaValidator, core_schema

T = TypeVar("T")


def decode(kind: type[T], data: object) -> T:
    """Keys that are no field are ignored. Raises ValueError if a field is missing or has the wrong type."""
    decoded: T = _validator(cast(type, kind)).validate_python(data)
    return decoded


def encode(value: Any) -> dict[str, Any]:
    return dict(_serializer(value.__class__).to_python(value))


@cache
def _validator(kind: type) -> SchemaValidator:
    return SchemaValidator(_schema(kind))


@cache
def _serializer(kind: type) -> SchemaSerializer:
    return SchemaSerializer(_schema(kind))


@cache
def _schema(kind: Any) -> CoreSchema:
    origin, args = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        arguments = core_schema.dataclass_args_schema(kind.__name__, [_field(each) for each in fields(kind)])
        return core_schema.dataclass_schema(kind, arguments, [each.name for each in fields(kind)])
    if origin is Literal:
        return core_schema.literal_schema(list(args))
    if origin in (Union, UnionType):
        either = core_schema.union_schema([_schema(each) for each in args if each is not NoneType])
        return core_schema.nullable_schema(either) if NoneType in args else either
    if origin is tuple and args[1:] == (...,):
        return core_schema.tuple_schema([_schema(args[0])], variadic_item_index=0)
    if origin is dict:
        return core_schema.dict_schema(*map(_schema, args))
    return TypeAdapter(kind).core_schema


def _field(field: Field[Any]) -> core_schema.DataclassField:
    schema = _schema(cast(type, field.type))
    if field.default is not MISSING:
        schema = core_schema.with_default_schema(schema, default=field.default)
    elif field.default_factory is not MISSING:
        schema = core_schema.with_default_schema(schema, default_factory=field.default_factory)
    return core_schema.dataclass_field(field.name, schema, kw_only=True)
