"""Reads the reporter's file. Errors name a line and never quote it, as it may hold a secret."""

import codecs
import re
import sys
from pathlib import Path

import msgspec

from couldfail.core.errors import UsageError
from couldfail.core.proofs import SNAPSHOT_VERSION, Conditions
from couldfail.core.text import decode, strip_colours

_MOST_BYTES = 4 * 2**20
_NAME = r"[A-Za-z_][\w.()%-]*"
_DECLARING = r"(?:export|(?:declare|typeset)(?:[ \t]+-[\w-]+)+)[ \t]+"
_ASSIGNMENT = re.compile(rf"[ \t]*(?P<declared>{_DECLARING})?(?P<name>{_NAME})[ \t]*=", re.A)
_NOTHING = re.compile(
    # A comment, a Markdown fence, the command that printed the rest, or a name that is exported and has no value.
    rf"[ \t]*(?:#.*|```\w*|(?:\S*[$%>] )?(?:env|printenv)(?: *\| *sort)?|{_DECLARING}{_NAME})?[ \t]*(?:\n|\Z)",
    re.A,
)
_QUOTED = re.compile(r"""'(?P<single>[^']*)'|"(?P<double>(?>[^"\\]|\\.)*+)"|\$'(?P<c>(?>[^'\\]|\\.)*+)'|\\(')""", re.S)
_LINE_END = re.compile(r"[ \t]*;?(?:[ \t]+#.*)?[ \t]*(?:\n|\Z)")
_NEXT_ON_LINE = re.compile(rf"[ \t]*;?[ \t]+(?=(?:export )?{_NAME}=)", re.A)
_SEVERAL = re.compile(r"(?:[^\s=]*;?[ \t]+(?:export )?[A-Z_][A-Z\d_]*=)+[^\s=]*")
_BLOCK = re.compile(r"\(\) \{.*?\n\}|-----BEGIN .*?\n-----END [^\n]*", re.S)
"""Values of several lines that `env` prints bare: a shell function, and a key or certificate."""


def read_conditions(file: Path, folder: Path) -> Conditions:
    try:
        with sys.stdin.buffer if file == Path("-") else (folder / file).open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read --reporter-env {folder / file}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise UsageError(f"{file} is over 4 MiB, which no list of variables is")
    return parse_conditions(decode(data), str(file))


def parse_conditions(text: str, source: str) -> Conditions:
    if fenced := re.fullmatch(r"\s*```\w*\n(.*)```\s*", text, re.S):
        text = "\n" + fenced[1]
    if text.lstrip().startswith(("{", "[")):
        return _snapshot(text, source)
    variables = _separated(text, source) if "\0" in text else _lines(strip_colours(text), source)
    if not variables:
        raise UsageError(f"{source} holds no variable: it needs KEY=VALUE lines, or what `prove snapshot` writes")
    return Conditions(version=SNAPSHOT_VERSION, variables=variables)


def _snapshot(text: str, source: str) -> Conditions:
    import json

    try:
        document = json.loads(text)
        version = document.get("version") if isinstance(document, dict) else None
        if isinstance(version, int) and version != SNAPSHOT_VERSION:
            raise UsageError(f"{source} is a snapshot of version {version}; this couldfail reads {SNAPSHOT_VERSION}")
        conditions = msgspec.convert(document, Conditions)
    except json.JSONDecodeError as error:
        raise UsageError(f"{source}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UsageError(f"{source} is not what `prove snapshot` writes: {error}") from error
    if not conditions.variables:
        raise UsageError(f"{source} holds no variable, so it is not what `prove snapshot` wrote")
    for name, value in conditions.variables.items():
        if not name or "=" in name or re.search("[\0\ud800-\udfff]", name + value):
            raise UsageError(f"{source}: no process can have the variable {name.partition('=')[0]!a} as it is given")
    return conditions


def _separated(text: str, source: str) -> dict[str, str]:
    """From `env -0` or /proc/PID/environ, where values stand as they are."""
    entries = [entry.partition("=") for entry in text.rstrip("\0\n").split("\0")]
    for number, (name, sign, _) in enumerate(entries, 1):
        if not (sign and re.fullmatch(r"[!-~]+", name)):
            raise UsageError(f"{source}, entry {number}: not KEY=VALUE. Is it binary, or UTF-16 with no BOM?")
    return {name: value for name, _, value in entries}


def _lines(text: str, source: str) -> dict[str, str]:
    variables, position = {}, 0
    while position < len(text):
        if skipped := _NOTHING.match(text, position):
            position = skipped.end()
            continue
        try:
            if not (found := _ASSIGNMENT.match(text, position)):
                raise ValueError("not KEY=VALUE. Put a value of several lines in quotes, and # before a remark")
            variables[found["name"]], position = _value(text, found)
        except ValueError as error:
            line = text.count("\n", 0, position) + 1
            raise UsageError(f"{source}, line {line}: {error}") from error
    return variables


def _value(text: str, assignment: re.Match[str]) -> tuple[str, int]:
    """And where the next entry starts. Nothing is expanded."""
    start = assignment.end()
    if block := _BLOCK.match(text, start):
        return block[0], block.end()
    end = text.find("\n", start) if text.find("\n", start) >= 0 else len(text)
    rest = text[start:end]
    if rest.lstrip().startswith(("'", '"', "$'")):
        pieces, position = [], end - len(rest.lstrip())
        while quoted := _QUOTED.match(text, position):
            pieces.append(_unescaped(quoted))
            position = quoted.end()
        if pieces and (after := _LINE_END.match(text, position) or _NEXT_ON_LINE.match(text, position)):
            return "".join(pieces), after.end()
        if not pieces or position > end:
            raise ValueError(f"the quote that starts the value of {assignment['name']} is not closed")
    if rest.lstrip().startswith(("“", "\u2018")):
        raise ValueError(f"the value of {assignment['name']} has curly quotes; use straight ones")
    bare = re.sub(r"[ \t]+#(?:[ \t].*|$)|(?<=\S)[ \t]+#.*", "", rest).strip()
    if _SEVERAL.fullmatch(bare):
        if not assignment["declared"]:
            raise ValueError("this may be one variable or several. Give each a line, or put the value in quotes")
        first = re.split(r"[ \t]", rest)[0]
        return first.removesuffix(";"), start + len(first)
    return bare.removesuffix(";") if assignment["declared"] else bare, end


def _unescaped(quoted: re.Match[str]) -> str:
    if quoted["double"] is not None:
        return re.sub(r'\\(["\\$`n])', lambda found: "\n" if found[1] == "n" else found[1], quoted["double"])
    if quoted["c"] is not None:
        escaped = re.sub(r"\\(.)", lambda found: r"\033" if found[1] in "eE" else found[0], quoted["c"])
        return codecs.escape_decode(escaped.encode())[0].decode(errors="replace").partition("\0")[0]
    return quoted[4] or quoted["single"]
