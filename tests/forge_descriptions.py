"""Holds the stand-ins, and what couldfail asks of them, to the forges' descriptions of their APIs."""

import json
import re
from functools import cache

from outside_tools import TOOLS

OPENAPI = TOOLS / "openapi" / "api.github.com.json"
_REPO = "/repos/{owner}/{repo}"


def conforming(route, body, method="get", status=200):
    """A reply of GitHub's, filled up to its schema and validated. A route is a repository's, but for `/user`."""
    if not OPENAPI.exists():
        return body
    schema, validator = _reply_schema(route if route == "/user" else _REPO + route, method, status)
    body = _filled(schema, body)
    validator.validate(body)
    return body


def check_github_request(request):
    """Fails on a path, method, parameter or body that the description does not have."""
    if not OPENAPI.exists():
        return
    route, values = _route_of(request.path.removeprefix("/api/v3"), request.method.lower())
    declared, body = _request_schemas(route, request.method.lower())
    for place, given in (("path", values), ("query", request.query)):
        for name, text in given.items():
            assert (place, name) in declared, f"{route} has no {place} parameter {name}"
            validator = declared[place, name]
            validator.validate(int(text) if validator.schema.get("type") == "integer" else text)
    if request.body is not None:
        assert body and request.headers["content-type"] == "application/json", f"{route} takes no such body"
        assert request.body.keys() <= body.schema["properties"].keys(), f"{route} takes no such field"
    if body and (request.body is not None or "required" in body.schema):
        body.validate(request.body)


_PAGED = {"page": None, "per_page": None}
_MERGE_REQUEST = "/projects/{id}/merge_requests/{iid}"
GITLAB_OPERATIONS = {
    ("GET", "/user"): {},
    ("GET", "/users/{id}"): {},
    ("GET", "/projects/{id}/members/all/{user_id}"): {},
    ("GET", "/projects/{id}/merge_requests"): _PAGED | {"state": ("opened", "closed", "locked", "merged", "all")},
    ("GET", _MERGE_REQUEST): {},
    ("GET", f"{_MERGE_REQUEST}/approvals"): {},
    ("GET", f"{_MERGE_REQUEST}/versions"): _PAGED,
    ("GET", f"{_MERGE_REQUEST}/notes"): _PAGED | {"order_by": ("created_at", "updated_at"), "sort": ("asc", "desc")},
    ("POST", f"{_MERGE_REQUEST}/notes"): {"body": None},
    ("PUT", f"{_MERGE_REQUEST}/notes/{{note_id}}"): {"body": None},
    ("DELETE", f"{_MERGE_REQUEST}/notes/{{note_id}}"): {},
}
"""The operations of comments and approvals, with the values that their parameters may have.

No package has GitLab's description, so this was written from it and from the definitions that it is generated from.
"""


def check_gitlab_request(request):
    path = request.path.removeprefix("/api/v4")
    known = [
        parameters
        for (method, route), parameters in GITLAB_OPERATIONS.items()
        if method == request.method and _pattern(route).fullmatch(path)
    ]
    assert known, f"GitLab has no {request.method} {path}"
    for name, value in (request.query | (request.body or {})).items():
        assert name in known[0] and value in (known[0][name] or [value]), f"{path} takes no {name}={value}"
    assert ("body" in known[0]) == ("body" in (request.body or {})), f"{path} needs a body"


@cache
def _description():
    return json.loads(OPENAPI.read_bytes())


@cache
def _pattern(route):
    return re.compile(re.sub(r"\\\{.*?\\\}", "([^/]+)", re.escape(route)))


def _route_of(path, method):
    """Of several that fit, the one with the fewest parameters."""
    paths = _description()["paths"]
    routes = (route for route in paths if route.count("/") == path.count("/") and route[:5] == path[:5])
    fitting = [route for route in routes if method in paths[route] and _pattern(route).fullmatch(path)]
    assert fitting, f"GitHub has no {method} {path}"
    route = min(fitting, key=lambda route: route.count("{"))
    return route, dict(zip(re.findall(r"\{(.*?)\}", route), _pattern(route).fullmatch(path).groups(), strict=True))


@cache
def _request_schemas(route, method):
    from jsonschema import Draft7Validator

    operation = _description()["paths"][route][method]
    parameters = _plain(operation.get("parameters", []))
    body = _plain(operation.get("requestBody", {})).get("content", {}).get("application/json", {}).get("schema")
    declared = {(each["in"], each["name"]): Draft7Validator(each["schema"]) for each in parameters}
    return declared, body and Draft7Validator(body.get("else", body))


@cache
def _reply_schema(route, method, status):
    from jsonschema import Draft7Validator

    answer = _plain(_description()["paths"][route][method]["responses"][str(status)])
    schema = answer["content"]["application/json"]["schema"] if "content" in answer else {"type": "null"}
    # The user is one of two shapes, of which any token sees the last.
    schema = schema["oneOf"][-1] if route == "/user" else schema
    return schema, Draft7Validator(schema)


def _plain(node):
    """As JSON Schema: references in place, and `nullable` spelt out."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        return _plain(_description()["components"][section][name])
    plain = {key: _plain(value) for key, value in node.items() if key not in ("example", "examples", "nullable")}
    return {"if": {"type": "null"}, "else": plain} if node.get("nullable") is True else plain


def _filled(schema, given=None):
    """What the test gave, with a plain value for every other required field."""
    if "else" in schema:
        return None if given is None else _filled(schema["else"], given)
    if "oneOf" in schema and given is not None:
        return given
    if "anyOf" in schema or "oneOf" in schema:
        return _filled((schema.get("anyOf") or schema["oneOf"])[0], given)
    if "properties" in schema:
        fields = dict.fromkeys(schema.get("required", ())) | (given or {})
        return {key: _filled(schema["properties"].get(key, {}), value) for key, value in fields.items()}
    if schema.get("type") == "array":
        return [_filled(schema["items"], item) for item in given or ()]
    if given is not None:
        return given
    return schema.get("enum", [{"string": "", "integer": 1, "boolean": False, "object": {}}.get(schema.get("type"))])[0]
