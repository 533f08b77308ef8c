"""Holds requests and replies against GitHub's published OpenAPI description, which `make github-tools` installs.

The fake leaves out what cockpit does not read, so a reply may lack a field. It may not have one that GitHub lacks.
"""

import functools
import re
from pathlib import Path

import msgspec

TOOLS = Path(__file__).parents[2] / ".github-tools"
_SLASHED = ("{ref}", "{branch}")  # Such a parameter may hold a slash.


class _Description(msgspec.Struct):
    """Each part is decoded only when it is needed, since the whole would take ten times the memory."""

    paths: dict[str, msgspec.Raw]
    components: dict[str, dict[str, msgspec.Raw]]


def is_installed():
    return (TOOLS / "installed").exists()


def check(exchanges):
    import jsonschema

    for one in {repr(one): one for one in exchanges if one.path != "/graphql"}.values():
        template, asked = _template(one.method, one.path), f"{one.method} {one.path}"
        operation = _operation(one.method, template)
        parameters = {
            p["name"]: p for p in map(_followed, operation.get("parameters", [])) if p["in"] == "query"
        }
        assert set(one.query) <= set(parameters), f"{asked} has no such parameter: {one.query}"
        for name, value in one.query.items():
            assert value in parameters[name]["schema"].get("enum", [value]), f"{asked}: {name}={value}"
        assert str(one.status) in operation["responses"], f"{asked} is never answered with {one.status}"
        if one.fields:
            request = _schema(_content(operation["requestBody"]), is_whole=True)
            jsonschema.Draft4Validator(request).validate(one.fields)
        if one.status < 300:
            jsonschema.Draft4Validator(reply_schema(one.method, template, one.status)).validate(one.body)


@functools.cache
def reply_schema(method, template, status=200, *, is_whole=False):
    return _schema(_content(_operation(method, template)["responses"][str(status)]), is_whole=is_whole)


@functools.cache
def _description():
    return msgspec.json.decode((TOOLS / "api.github.com.json").read_bytes(), type=_Description)


@functools.cache
def _template(method, path):
    """Returns the path as the description writes it. Of several that fit, the one with the most fixed text wins."""

    def fits(template):
        parts = re.split(r"(\{\w+\})", template)
        pattern = "".join(
            ".+" if part in _SLASHED else "[^/]+" if "{" in part else re.escape(part) for part in parts
        )
        return re.fullmatch(pattern, path) and _operation(method, template)

    near = [one for one in _description().paths if one.split("/")[1] == path.split("/")[1]]
    found = [one for one in near if one.rpartition("}")[2] in path and fits(one)]
    assert found, f"GitHub has no {method} {path}"
    return max(found, key=lambda template: len(re.sub(r"\{\w+\}", "", template)))


@functools.cache
def _operation(method, template):
    return msgspec.json.decode(_description().paths[template]).get(method.lower())


def _followed(part):
    while "$ref" in part:
        _, _, kind, name = part["$ref"].split("/")
        part = msgspec.json.decode(_description().components[kind][name])
    return part


def _content(part):
    return _followed(part)["content"]["application/json"]["schema"]


def _schema(described, *, is_whole):
    """Turns OpenAPI's dialect into JSON Schema that allows no undescribed field. `is_whole` keeps `required`."""
    described = _followed(described)
    inner = functools.partial(_schema, is_whole=is_whole)
    kept = ("type", "enum", "required") if is_whole else ("type", "enum")
    schema = {key: described[key] for key in kept if key in described}
    if "items" in described:
        schema["items"] = inner(described["items"])
    if choices := described.get("oneOf") or described.get("anyOf"):
        schema["anyOf"] = [inner(choice) for choice in choices]
    properties = {name: inner(one) for name, one in described.get("properties", {}).items()}
    for part in map(inner, described.get("allOf", [])):
        properties |= part.get("properties", {})
        schema["required"] = [*schema.get("required", []), *part.get("required", [])]
    if properties:
        schema |= {
            "properties": properties,
            "additionalProperties": bool(described.get("additionalProperties")),
        }
    return {"anyOf": [schema, {"type": "null"}]} if described.get("nullable") else schema
