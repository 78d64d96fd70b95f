"""JSON, TOML and YAML files that parsed before the change and do not now."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence

from couldfail.checks.names.rules import BROKEN_SYNTAX, LIKELY_BROKEN, PARTLY_CHECKED
from couldfail.checks.names.scope import is_sample
from couldfail.core.change import FileChange
from couldfail.core.contract import FILE_NAME
from couldfail.core.limits import MAX_DATA_DEPTH
from couldfail.core.report import Finding
from couldfail.core.roles import Role
from couldfail.core.text import one_line

_Fault = tuple[int | None, str]
_PLACEHOLDER = re.compile(r"(?<!\$)\{\{|\{%|<%|\$\{(?!\{)|@\w+@|%\(\w+\)")
_STRING = r'("(?>[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")
_TAKES_COMMENTS = re.compile(r"(^|/)(\.|([tj]sconfig|deno|biome|turbo|tslint|typedoc|nx|appsettings|cspell)\b)|config")
_STRICT = ("package.json", "package-lock.json", "composer.json")


def broken_data(changes: Sequence[FileChange]) -> Iterator[Finding]:
    for change in changes:
        suffix = posixpath.splitext(change.path)[1]
        read = _READERS.get(suffix)
        if not read or change.deleted or change.unread or not (change.old_path or "").endswith(suffix):
            continue
        if change.role is Role.SUPPORT or is_sample(change.path) or change.path == FILE_NAME:
            continue
        try:
            if (fault := read(change.new)) and not _is_template(change):
                yield from _judged(change, read, fault)
        except RecursionError:
            yield PARTLY_CHECKED.at(change.path, None, "it is nested too deeply to be parsed")


def _judged(change: FileChange, read: Callable[[str], _Fault | None], fault: _Fault) -> Iterator[Finding]:
    rule = BROKEN_SYNTAX
    if read is _json and posixpath.basename(change.path) not in _STRICT:
        if loose_fault := _json_with_comments(change.new):
            read, fault = _json_with_comments, loose_fault
            # One value after another is JSON Lines.
            rule = LIKELY_BROKEN if fault[1] == "Extra data" else BROKEN_SYNTAX
        elif _TAKES_COMMENTS.search(change.path):
            return
        else:
            rule, fault = LIKELY_BROKEN, (fault[0], "it has a comment or a trailing comma")
    if not read(change.old):
        yield rule.at(change.path, fault[0], f"it no longer parses: {one_line(fault[1], 120)}")


def _is_template(change: FileChange) -> bool:
    """A placeholder within quotes is only text, and explains no fault."""
    return bool(_PLACEHOLDER.search(re.sub(rf"{_STRING}|'[^'\n]*'", "", change.added_text())))


def _json(text: str) -> _Fault | None:
    try:
        json.loads(text.removeprefix("\ufeff"), parse_int=str)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _json_with_comments(text: str) -> _Fault | None:
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _json(text)


def _toml(text: str) -> _Fault | None:
    try:
        tomllib.loads(text)
    except ValueError as error:
        import tomlkit

        try:
            # It knows a newer TOML than some Pythons do.
            tomlkit.parse(text)
        except (ValueError, tomlkit.exceptions.TOMLKitError) as again:
            return getattr(again, "line", None), str(error)
    return None


def _yaml(text: str) -> _Fault | None:
    """Only its events are read, so that no tag needs to be known and no alias is written out."""
    import yaml

    depth = 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DATA_DEPTH:
                raise RecursionError
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else None, str(error.problem)
    except yaml.YAMLError as error:
        return None, str(error)
    return None


_READERS = {".json": _json, ".toml": _toml, ".yaml": _yaml, ".yml": _yaml}
