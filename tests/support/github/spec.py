"""GitHub's own description of its API. `openapi.json` is a subset; its origin and MIT notice are in its `info`."""

import json
from functools import cache
from pathlib import Path

from support.github.model import Refusal

_BLANKS = {"string": "x" * 40, "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


@cache
def _spec():
    return json.loads(Path(__file__).with_name("openapi.json").read_text())


def _resolve(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = _spec()["components"][kind][name]
    return node


def _schema(holder):
    return _resolve(holder).get("content", {}).get("application/json", {}).get("schema")


def _errors(schema, value):
    from openapi_schema_validator import OAS30Validator

    validator = OAS30Validator({**schema, "components": _spec()["components"]})
    return [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(value)]


def check_request(method, template, query, body, *, values):
    """Returns the keys that GitHub would ignore without a word. A body that it would refuse is a 422."""
    operation = _spec()["paths"][template][method.lower()]
    unknown = set(query) - {_resolve(each)["name"] for each in operation.get("parameters", ())}
    if (schema := _schema(operation.get("requestBody", {}))) and isinstance(body, dict):
        first = {"properties": schema.get("properties", ())} | schema.get("oneOf", [schema])[0]
        unknown |= set(body) - set(first.get("properties", ()))
        missing = [f"{key} wasn't supplied" for key in first.get("required", ()) if key not in body]
        if errors := missing or (values and _errors(schema, body)):
            raise Refusal(422, f"Invalid request. {errors[0]}")
    return unknown


def complete_reply(method, template, status, data):
    """The reply with every required field, and what is wrong with it."""
    responses = _spec()["paths"][template][method.lower()]["responses"]
    if str(status) not in responses:
        return data, [f"status {status} is not described"]
    if not (schema := _schema(responses[str(status)])):
        return data, []
    if template == "/user":
        schema = {"$ref": "#/components/schemas/public-user"}
    if template.endswith("/timeline"):  # Any object passes as a timeline item, so each is held to its own kind.
        checked = [_complete_timeline_item(item) for item in data]
        return [item for item, _ in checked], [error for _, errors in checked for error in errors]
    data = _fill(schema, data)
    return data, _errors(schema, data)


def _complete_timeline_item(item):
    if item["event"].endswith(
        ("merge_queue", "committed")
    ):  # The first is not described, and the second only sketched.
        return item, []
    names = {"commented": "timeline-comment", "reviewed": "timeline-reviewed"}
    names |= dict.fromkeys(("closed", "reopened"), "state-change-issue")
    schema = {"$ref": f"#/components/schemas/{names.get(item['event'], item['event'] + '-issue')}-event"}
    item = _fill(schema, item)
    # A deleted account is a null actor in real replies, though the description does not allow it.
    return item, _errors(schema, item) if item.get("actor", True) else []


def _fill(schema, value):
    schema = _resolve(schema)
    if choices := _choices(schema):
        if "allOf" in _resolve(choices[0]):  # A ruleset's rules, which come complete.
            return value
        objects = [each for each in choices if "properties" in each]
        return _fill(objects[0], value) if objects and isinstance(value, dict) else value
    if isinstance(value, list):
        return [_fill(schema.get("items", {}), item) for item in value]
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        blanks = {key: _blank(properties.get(key, {})) for key in schema.get("required", ()) if key not in value}
        return {key: _fill(properties.get(key, {}), item) for key, item in (blanks | value).items()}
    return value


def _choices(schema):
    return [_resolve(each) for each in schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf") or ()]


def _blank(schema):
    schema = _resolve(schema)
    if any(each.get("nullable") for each in (schema, *_choices(schema))):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return "2020-01-01T00:00:00Z" if schema.get("format") == "date-time" else _BLANKS[schema.get("type", "object")]
