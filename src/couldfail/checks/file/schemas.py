"""JSON Schemas as they were before the work. Nothing is ever fetched."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from couldfail.checks.context import CheckContext
from couldfail.checks.file.content import Content, TooLargeError, UnreadError
from couldfail.checks.file.paths import plain_name, require_allowed
from couldfail.core.limits import MAX_DATA_DEPTH, LimitError, past_limit, refuse_unwieldy
from couldfail.core.text import decode, one_line
from couldfail.workspace.locks import Deadline
from couldfail.workspace.reading import read_limited

if TYPE_CHECKING:
    from jsonschema.protocols import Validator
    from referencing import Resource

MAX_SCHEMA_BYTES = 8 * 2**20
MAX_MISMATCHES = 5


def parsed(name: str, data: bytes) -> Any:
    """Raises ValueError."""
    if not name.endswith((".yaml", ".yml")):
        return _within_limits(lambda: json.loads(data))
    import yaml

    try:
        return _within_limits(lambda: yaml.safe_load(data))
    except yaml.YAMLError as error:
        raise ValueError(one_line(str(error))) from error


def _within_limits(parse: Callable[[], Any]) -> Any:
    try:
        refuse_unwieldy("it", schema := parse())
    except RecursionError:
        raise ValueError(past_limit("it", MAX_DATA_DEPTH, "levels")) from None
    except LimitError as error:
        raise ValueError(str(error)) from error
    return schema


def _text_at(place: Path) -> str:
    try:
        return decode(read_limited(place, MAX_SCHEMA_BYTES))
    except OSError as error:
        raise UnreadError(f"has a schema, {place.name}, that cannot be read: {error.strerror}") from error


def mistake_in(schema: Any) -> str | None:
    from jsonschema import SchemaError

    if not isinstance(schema, dict | bool):
        return "it is not an object"
    try:
        _draft_of(schema).check_schema(schema)
    except SchemaError as error:
        return one_line(f"{error.json_path}: {error.message}")
    return None


def _draft_of(schema: Any) -> Any:
    from jsonschema import Draft202012Validator, validators

    named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator


class Schema:
    """Raises UnreadError, with a message that reads on from the artefact's name."""

    def __init__(self, source: str | dict[str, Any], deadline: Deadline) -> None:
        self._deadline = deadline
        self._name = posixpath.normpath(source) if isinstance(source, str) else ""
        self._root = self._load(self._name) if self._name else source
        if mistake := mistake_in(self._root):
            raise UnreadError(f"has a schema that is no valid JSON Schema: {mistake}")
        self._resources: dict[str, Resource[Any]] = {}
        self._validator = self._new_validator()

    def _load(self, name: str) -> Any:
        try:
            return parsed(name, self._text(name).encode())
        except (ValueError, RecursionError) as error:
            raise UnreadError(f"has a schema, {name}, that does not parse: {error}") from error

    def _text(self, name: str) -> str:
        if not os.path.isfile(name):
            raise UnreadError(f"has a schema, {name}, that does not exist")
        return _text_at(Path(name))

    def _new_validator(self) -> "Validator":
        from jsonschema import validators
        from referencing import Registry

        def timed(keyword: Any) -> Any:
            def apply(*arguments: Any) -> Any:
                self._deadline.check()
                return keyword(*arguments)

            return apply

        draft = _draft_of(self._root)
        draft = validators.extend(draft, {name: timed(draft.VALIDATORS[name]) for name in ("type", "$ref")})  # type: ignore[no-untyped-call]
        validator: Validator = draft(self._root, registry=Registry(retrieve=self._retrieve))  # type: ignore[call-arg]
        return validator

    def _retrieve(self, address: str) -> "Resource[Any]":
        from referencing import Resource
        from referencing.jsonschema import DRAFT202012, specification_with

        if address not in self._resources:
            # Under an $id, a neighbour's name has been made into a URL.
            own = self._root.get("$id", "") if isinstance(self._root, dict) else ""
            name = unquote(address.removeprefix(f"{posixpath.dirname(own)}/") if "/" in own else address)
            if re.match(r"\w+:", name):
                raise UnreadError(f"has a schema that refers to {address}, and nothing is fetched")
            schema = self._load(posixpath.normpath(posixpath.join(posixpath.dirname(self._name), name)))
            dialect = specification_with(_draft_of(self._root).META_SCHEMA["$schema"], default=DRAFT202012)
            self._resources[address] = Resource.from_contents(schema, default_specification=dialect)
        return self._resources[address]

    def mismatches(self, content: Content, *, cells_are_text: bool) -> list[str]:
        from referencing.exceptions import Unresolvable

        try:
            return list(islice(self._mismatches(content, cells_are_text), MAX_MISMATCHES))
        except Unresolvable as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, UnreadError):
                cause = cause.__cause__
            raise UnreadError(cause or f"has a schema whose reference {error.ref} leads nowhere") from error
        except RecursionError as error:
            raise TooLargeError("is nested too deeply for its schema, or the schema refers to itself") from error

    def _mismatches(self, content: Content, cells_are_text: bool) -> Iterator[str]:
        from jsonschema.exceptions import best_match

        values = content.values or []
        root = self._root if isinstance(self._root, dict) else {}
        as_one_list = content.one_by_one and root.get("type") == "array"
        if cells_are_text:
            values = [_typed(row, root.get("items") if as_one_list else root) for row in values]
        for number, value in enumerate([values] if as_one_list else values, 1):
            where = f"record {number}, " if content.one_by_one and not as_one_list else ""
            for error in self._validator.iter_errors(value):
                best = best_match([error])
                # Its message starts with the whole value, and ends with what is wrong.
                message = best.message if len(best.message) < 140 else f"{best.message[:50]} … {best.message[-80:]}"
                yield f"{where}{best.json_path}: {message}"


class HeldSchema(Schema):
    """Its files are read as they were before the work."""

    def __init__(self, source: str | dict[str, Any], context: CheckContext) -> None:
        self._context = context
        self.edited: set[str] = set()
        self.only_in_work: set[str] = set()
        super().__init__(source, context.deadline)

    def _text(self, name: str) -> str:
        context = self._context
        path = plain_name(name, context.repository.root)
        require_allowed(path, context)
        before = decode(context.held[name]) if name in context.held else context.base.text(path)
        now = context.work.text(path)
        if before is not None and now != before and (now is not None or path in context.base):
            self.edited.add(path)
        return before if before is not None else self._as_it_is_now(path, now)

    def _as_it_is_now(self, path: str, in_work: str | None) -> str:
        place = Path(os.path.realpath(self._context.repository.root / path))
        require_allowed(plain_name(str(place), self._context.repository.root), self._context)
        if in_work is None and not place.is_file():
            raise UnreadError(f"has a schema, {path}, that does not exist")
        if not path.startswith("/") or self._context.opened is not None:
            self.only_in_work.add(path)
        return in_work if in_work is not None else _text_at(place)


def _typed(row: dict[str, str], schema: Any) -> dict[str, Any]:
    """A table's cell is text, unless its column's schema wants another type and the cell reads as one."""
    columns = schema.get("properties", {}) if isinstance(schema, dict) else {}
    typed: dict[str, Any] = dict(row)
    for name, cell in row.items():
        wanted = columns[name].get("type", "string") if isinstance(columns.get(name), dict) else "string"
        if not cell and "null" in wanted:
            typed[name] = None
        elif "string" not in wanted and re.fullmatch(
            r"-?(0|[1-9]\d{0,99})(\.\d+)?(e[-+]?\d+)?|true|false", cell.lower(), re.A
        ):
            typed[name] = json.loads(cell.lower())
    return typed
