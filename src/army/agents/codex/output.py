"""Structured output. codex only forwards a schema to the API, and takes whatever comes back."""

import json
from typing import Any

from army.agents import schemas
from army.core.jobs import Role

_PARSERS = {"pm": schemas.parse_triage, "worker": schemas.parse_delivery, "auditor": schemas.parse_verdict}


def strict(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema as the API's strict mode takes it: every property required, no other allowed, no free-form object."""
    result = {key: value for key, value in schema.items() if key != "default"}
    for key in result.keys() & {"properties", "$defs"}:
        result[key] = {name: strict(each) for name, each in result[key].items()}
    if "items" in result:
        result["items"] = strict(result["items"])
    if "anyOf" in result:
        result["anyOf"] = [strict(each) for each in result["anyOf"] if each != {"type": "object"}]
    if "properties" in result:
        result |= {"required": list(result["properties"]), "additionalProperties": False}
    return result


def decode(message: str) -> dict[str, Any] | None:
    """The object that a message is, without the nulls that stand for fields left out. None for prose."""
    try:
        value = json.loads(message, object_hook=lambda found: {k: v for k, v in found.items() if v is not None})
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def validate(role: Role, output: dict[str, Any]) -> None:
    """Raise unless it fits the role's schema."""
    _PARSERS[role](output)
