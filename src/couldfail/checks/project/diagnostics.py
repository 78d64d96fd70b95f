"""Reads errors, with their places, out of what checking tools and builds print."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

MAX_DIAGNOSTICS = 20_000
MAX_LINE = 2_000

_WITH_PLACE = (
    # TypeScript.
    r"(?P<path>\S.*?)\((?P<line>\d+),\d+\): (?P<level>error) (?P<message>TS\d+: .*)",
    # The annotations of GitHub, from Biome and oxlint.
    r"::(?P<level>error|warning|notice) (?=(?:.*?title=(?P<code>[^,]*?)(?:,|::))?)"
    r"(?:.*?,)?file=(?P<path>[^,]*),line=(?P<line>\d+).*?::(?P<message>.*)",
    # svelte-check.
    r'\d+ (?P<level>ERROR|WARNING) "(?P<path>[^"]*)" (?P<line>\d+):\d+ "(?P<message>.*)"',
    # Most others, from mypy to clippy.
    r" *(?:vet: )?(?P<path>[^\s:][^:]*\.\w+):(?P<line>\d+)(?::\d+)*(?::| -) "
    r"(?:(?P<level>(?i:error|warning|note|info|information|help))(?:\[(?P<code>[\w-]+)\])?:? )?(?P<message>.+)",
    # Formatters.
    r"(?:[Ww]ould reformat:? |\[warn\] |ERROR: )(?P<path>\S.*?\.\w+)(?: Imports are .*)?",
)
_PLACED = tuple(map(re.compile, _WITH_PLACE))
_UNDER_A_FILE = re.compile(r" *(?P<line>\d+):\d+ +(?P<level>(?i:error|warning)|✖|⚠):? +(?P<message>.+)")
"""ESLint, Next and stylelint name a file, and then list what it has."""
_FILE = re.compile(r"(?P<path>\S.*\.\w+)(?::(?P<line>\d+):\d+)?")
_CODE = re.compile(r"^(TS\d+|[A-Z]{1,5}\d{3,4})\b|  \[([\w-]+)\]$|\((report\w+)\)$|  ([\w@/-]+)$")
_OF_THE_SCHEMA = re.compile(
    r" {4}[-+~] (?P<django>.+)"
    r"|(?P<system>\S+: \(\w+\.[EC]\d+\) .+)"
    r"|CommandError: (?P<conflict>Conflicting migrations detected.*)"
    r"|.*\] Detected (?!sequence)(?P<alembic>.+)"
    r"|.*(?P<heads>Multiple head revisions) .*"
)
_HALTS = re.compile(
    r"errors prevented further checking"
    r"|error TS(100[235]|1109|1110|1128|1131|1136|116[01]|1185|1434|1700[28]|5(?!097)[01]\d\d|2688|6053|18003):"
)


class Diagnostic(Struct, frozen=True):
    path: str
    """From the repository's root. Empty where the tool names no file."""
    line: int
    message: str
    code: str = ""
    is_warning: bool = False


def diagnostics_in(printed: str, locate: Callable[[str], str | None]) -> Iterator[Diagnostic]:
    """`locate` gives the path of a file of the project. What names another file is passed over."""
    file: re.Match[str] | None = None
    for text in (line[:MAX_LINE].rstrip() for line in printed.split("\n")):
        if file and (found := _UNDER_A_FILE.fullmatch(text)):
            parts = found.groupdict() | {"path": file["path"]}
        elif file and text.startswith("Type error: "):
            parts = file.groupdict() | {"message": text}
        elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _PLACED)), None):
            parts = found.groupdict()
        else:
            file = _FILE.fullmatch(text) or file
            continue
        level, path = (parts.get("level") or "").lower(), locate(parts["path"])
        # Unlike a traceback, an error of TypeScript in an installed package is one of the check's own.
        path = path or (parts["path"] if re.match(r"TS\d+: ", parts.get("message") or "") else None)
        if path is None or level in ("note", "notice", "info", "information", "help"):
            continue
        message = parts.get("message") or "it is not formatted"
        named = _CODE.search(message)
        code = parts.get("code") or (named[named.lastindex or 0] if named else "")
        message = " ".join(message.split()) + ("" if code in message else f" ({code})")
        yield Diagnostic(path, int((parts.get("line") or "0")[:9]), message, code, level in ("warning", "⚠"))


def drift_in(printed: str) -> Iterator[Diagnostic]:
    """What Django or Alembic says is amiss. Neither names a file."""
    app = ""
    for text in (line[:MAX_LINE].rstrip() for line in printed.split("\n")):
        if named := re.fullmatch(r"Migrations for '(\w+)':", text):
            app = named[1]
        elif (found := _OF_THE_SCHEMA.fullmatch(text)) and (app or not found["django"]):
            message = found[found.lastindex or 0]
            lead = (
                f"no migration of {app} does this: "
                if found["django"]
                else "no migration for the "
                if found["alembic"]
                else ""
            )
            yield Diagnostic("", 0, lead + message)


def stops_early(printed: str) -> bool:
    """The tool met a fault, such as one of syntax, after which it does not look for the others."""
    return bool(_HALTS.search(printed))
