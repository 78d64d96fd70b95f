"""Readers of formats that are text. Each raises WrongError with its parser's own complaint."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from couldfail.checks.file.content import MAX_PARSED_BYTES, Content, TooLargeError, UnreadError, WrongError, whole
from couldfail.core.limits import LimitError, refuse_unwieldy
from couldfail.core.text import decode, is_binary, plural
from couldfail.workspace.locks import Deadline

MAX_YAML_BYTES = 4 * 2**20


@contextmanager
def _parsing(name: str, *errors: type[Exception]) -> Iterator[None]:
    complaints: tuple[type[Exception], ...] = (ValueError, *errors)
    try:
        yield
    except complaints as error:
        raise WrongError(f"is not valid {name}: {error}") from error
    except RecursionError as error:
        raise TooLargeError("is nested too deeply to be parsed") from error


def _document(value: Any) -> Content:
    empty = value is None or (isinstance(value, list | dict | str) and not value)
    records = len(value) if isinstance(value, list | dict) else None
    return Content(records, f"only {json.dumps(value)}" if empty else None, [value])


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


def read_json(place: Path, deadline: Deadline) -> Content:
    with _parsing("JSON"):
        return _document(json.loads(whole(place), parse_constant=_no_constant))


def read_json_lines(place: Path, deadline: Deadline) -> Content:
    values = []
    for number, line in enumerate(whole(place).split(b"\n"), 1):
        deadline.check()
        with _parsing(f"JSON Lines, at line {number}"):
            values += [json.loads(line, parse_constant=_no_constant)] if line.strip() else []
    hollow = all(_document(value).hollow for value in values)
    return Content(len(values), "only empty records" if hollow else None, values, one_by_one=True)


def read_toml(place: Path, deadline: Deadline) -> Content:
    with _parsing("TOML"):
        return _document(json.loads(json.dumps(tomllib.loads(whole(place).decode("utf-8-sig")), default=_iso)))


def _iso(moment: Any) -> str:
    return str(moment.isoformat())


def read_yaml(place: Path, deadline: Deadline) -> Content:
    import yaml

    class Loader(yaml.SafeLoader):
        """Dates stay text, as a schema expects, and an application's own tags, such as !Ref, are let through."""

    def plain(loader: Loader, _: str, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return loader.construct_mapping(node)
        return loader.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else node.value

    Loader.add_multi_constructor("", plain)
    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    try:
        with _parsing("YAML", yaml.YAMLError):
            values = [value for value in yaml.load_all(whole(place, MAX_YAML_BYTES), Loader) if value is not None]
        refuse_unwieldy("it", values)
    except LimitError as error:
        raise TooLargeError(str(error).removeprefix("it ")) from error
    if len(values) < 2:
        return _document(values[0] if values else None)
    hollow = all(_document(value).hollow for value in values)
    return Content(len(values), "only empty documents" if hollow else None, values, one_by_one=True)


def read_csv(place: Path, deadline: Deadline) -> Content:
    return _table(place, deadline, ",;\t|")


def read_tsv(place: Path, deadline: Deadline) -> Content:
    return _table(place, deadline, "\t")


def _table(place: Path, deadline: Deadline, separators: str) -> Content:
    data, name = whole(place), "CSV" if "," in separators else "TSV"
    if is_binary(data):
        raise WrongError(f"is not valid {name}: it holds NUL bytes")
    text = decode(data)
    if stated := re.match(r"sep=([^\n\"])\n", text):
        separators, text = stated[1], text[stated.end() :]
    if re.match(r"\s*(<!doctype|<html|<\?xml|Traceback \(most|[\[{]\s*[\[{\"])", text, re.I):
        raise WrongError(f"is not valid {name}: it starts with {text.lstrip()[:30]!r}")
    csv.field_size_limit(MAX_PARSED_BYTES)
    first = re.sub(r'"[^"]*"', "", text.lstrip("\n")[:65536]).partition("\n")[0]
    separator = max(separators, key=first.count)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=name == "CSV")
    header: list[str] = []
    rows = []
    with _parsing(name, csv.Error):
        for row in reader:
            deadline.check()
            if not any(cell.strip() for cell in row):
                continue
            if header and len(row) != len(header):
                raise ValueError(f"line {reader.line_num} has {plural(len(row), 'field')}, the header {len(header)}")
            rows += [dict(zip(header, row, strict=True))] if header else []
            header = header or row
    return Content(len(rows), None if rows else "only its header", rows, one_by_one=True)


def read_xml(place: Path, deadline: Deadline) -> Content:
    from defusedxml import DefusedXmlException, ElementTree

    with _parsing("XML", ElementTree.ParseError, LookupError):
        try:
            root = ElementTree.fromstring(whole(place))
        except DefusedXmlException as error:
            raise UnreadError("declares XML entities, which are not expanded") from error
    hollow = not len(root) and not root.attrib and not (root.text or "").strip()
    return Content(len(root), "only an empty element" if hollow else None)


def read_text(place: Path, deadline: Deadline) -> Content:
    data = whole(place)
    if is_binary(data):
        raise WrongError("is not text: it holds NUL bytes")
    return Content(sum(bool(line.strip()) for line in decode(data).split("\n")))
