"""The Test Anything Protocol, versions 12 to 14. A test with subtests counts as those subtests."""

import re
import textwrap
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.cases import Case, Results, Status
from couldfail.core.text import plural
from couldfail.results import common

_VERSION = r"(?i:TAP version) \d+[ \t]*$"
_PLAN = r"1\.\.(\d{1,12})[ \t]*+(?:#.*)?$"
_POINT = re.compile(r"(not )?ok(?:[ \t]+(\d{1,12}))?(?:[ \t]+(?:-(?: |$))?(.*))?$")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))#\s*+(?:skip\S*|todo\b):?(.*)", re.I)
_INDENT = 4


class _Point(Struct):
    ok: bool
    number: int
    text: str
    subtests: list["_Point"]
    yaml: list[str] = []
    comments: list[str] = []


class _Level(Struct):
    points: list[_Point] = []
    plan: int | None = None
    buffered_in: _Point | None = None
    """The test that announced this level with `{`. Otherwise a level comes before its test."""


def start(text: str) -> int | None:
    """Where the TAP begins. A line that starts with "ok" is not enough, since prose has those too."""
    marker = re.search(rf"^(?:{_VERSION}|{_PLAN}|Bail out!)", text, re.M)
    first = re.search(r"^(?> {4})*+(?:not )?ok(?: |$)|^# Subtest", text, re.M)
    if marker:
        opens = marker[0].upper().startswith("TAP")
        return min(marker.start(), first.start()) if first and not opens else marker.start()
    lines = re.findall(r"^[^\s#].*", text[first.start() :], re.M) if first else []
    numbers = [int(point[2] or 0) for point in map(_POINT.match, lines) if point]
    alone = len(lines) == 1 and first and not re.search(r"^[^\s#]", text[: first.start()], re.M)
    if first and (len(numbers) > 1 or alone) and len(numbers) * 2 >= len(lines):
        return first.start() if numbers == list(range(1, len(numbers) + 1)) else None
    return None


def read(text: str) -> Results:
    stream = _Stream()
    lines = text[start(text) :].expandtabs(_INDENT).split("\n")
    position = 0
    while position < len(lines) and not stream.bailed_out:
        point = stream.read_line(lines[position])
        position = _read_yaml(lines, position, point) if point else position + 1
    stream.end_document()
    cases = tuple(case for point in stream.points for case in _cases(point, ()))
    return Results(format="tap", cases=cases, incomplete=next(iter(stream.gaps), None))


class _Stream:
    def __init__(self) -> None:
        self.levels = [_Level()]
        self.points: list[_Point] = []
        self.gaps: list[str] = []
        self.bailed_out = False
        self.opened = False

    def read_line(self, line: str) -> _Point | None:
        content = line.strip().replace("\xa0", " ")
        depth, misaligned = divmod(_indent(line), _INDENT)
        if re.match(r"(?i)bail out!", content):
            self.gaps.insert(0, f"the run bailed out: {content[9:].strip() or 'no reason given'}")
            self.bailed_out = True
        elif re.match(_VERSION, line):
            if self.opened:
                self.end_document()
            self.opened = True
        elif not misaligned and (point := _POINT.match(content)):
            return self._point(depth, point)
        elif not misaligned and (plan := re.match(_PLAN, content)):
            self._plan(depth, int(plan[1]))
        elif content == "{" and depth == len(self.levels) - 1 and self.levels[-1].points:
            self._open_buffer(self.levels[-1].points[-1])
        elif content == "}" and len(self.levels) == depth + 2 and self.levels[-1].buffered_in:
            self._adopt(self.levels.pop())
        elif content and not content.startswith("# Subtest") and (points := self.levels[-1].points):
            points[-1].comments.append(content.removeprefix("#").strip())
        return None

    def end_document(self) -> None:
        self._move_to(0)
        self._check_plan(self.levels[0])
        self.points += self.levels[0].points
        self.levels = [_Level()]

    def _point(self, depth: int, match: re.Match[str]) -> _Point:
        subtests = []
        if len(self.levels) == depth + 2 and (self.levels[-1].points or not self.levels[-1].buffered_in):
            self._check_plan(self.levels[-1])
            subtests = self.levels.pop().points
        siblings = self._move_to(depth).points
        text = match[3] or ""
        point = _Point(not match[1], int(match[2] or len(siblings) + 1), text.removesuffix(" {"), subtests)
        siblings.append(point)
        if text.endswith(" {"):
            self._open_buffer(point)
        return point

    def _plan(self, depth: int, planned: int) -> None:
        level = self._move_to(depth)
        if level.plan is not None and depth == 0:
            # Streams that follow each other with no version line between them.
            self.end_document()
            level = self.levels[0]
        level.plan = planned

    def _open_buffer(self, point: _Point) -> None:
        self._move_to(len(self.levels)).buffered_in = point

    def _adopt(self, level: _Level) -> None:
        if level.buffered_in and level.points:
            self._check_plan(level)
            level.buffered_in.subtests += level.points

    def _move_to(self, depth: int) -> _Level:
        if depth >= common.MAX_DEPTH:
            raise common.BrokenReportError(f"TAP nested deeper than {common.MAX_DEPTH} levels")
        while len(self.levels) > depth + 1:
            level = self.levels.pop()
            # A name that merely ends in a brace opens a level that stays empty.
            if level.points or level.plan or not level.buffered_in:
                self.gaps.append("a group of subtests did not end")
                self.points += level.points
        self.levels += (_Level() for _ in range(depth + 1 - len(self.levels)))
        return self.levels[depth]

    def _check_plan(self, level: _Level) -> None:
        ran = len(level.points)
        # node --test numbers the entry for a whole file by the file's position.
        from_node = any(line.startswith("duration_ms:") for point in level.points for line in point.yaml)
        if level.plan is None:
            self.gaps.append("the plan (1..N) is missing")
        elif level.plan != ran:
            self.gaps.append(f"the plan is for {plural(level.plan, 'test')}, and {ran} ran")
        elif not from_node and sorted(point.number for point in level.points) != list(range(1, ran + 1)):
            self.gaps.append("test numbers are repeated or outside the plan")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _read_yaml(lines: list[str], position: int, point: _Point) -> int:
    """Takes the block under the test on this line, if there is one, and returns the next line to read."""
    begin = position + 1
    if begin == len(lines) or lines[begin].strip() != "---" or _indent(lines[begin]) <= _indent(lines[position]):
        return begin
    margin = _indent(lines[begin])
    for end in range(begin + 1, len(lines)):
        if lines[end].strip() and _indent(lines[end]) < margin:
            return end
        if lines[end][margin:].rstrip() == "...":
            return end + 1
        point.yaml.append(lines[end][margin:])
    return len(lines)


def _fields(yaml: str) -> dict[str, str]:
    """The top-level keys with their text. Producers' YAML is often invalid, and it decides no status."""
    fields = {}
    for key, inline, block in re.findall(r"^(\w++):(.*)((?>\n(?: .*|$))*+)", yaml, re.M):
        value = inline.strip()
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"`"
        fields[key] = (
            textwrap.dedent(block).strip() if value[:1] in ("", "|", ">") else value[1:-1] if quoted else value
        )
    return fields


def _cases(point: _Point, groups: tuple[str, ...]) -> Iterator[Case]:
    directive = _DIRECTIVE.search(point.text)
    title, _, milliseconds = point.text[: directive.start() if directive else None].partition("# time=")
    names = (*groups, re.sub(r"\\([\\#])", r"\1", title).strip() or f"test {point.number}")
    yaml = "\n".join(point.yaml)
    fields = _fields(yaml)
    case = Case(
        name=" > ".join(names),
        status=Status.SKIPPED if directive else Status.PASSED if point.ok else Status.FAILED,
        message=directive[1].strip(" -") if directive else "",
        seconds=common.seconds(fields.get("duration_ms") or milliseconds.strip().removesuffix("ms")) / 1000,
    )
    if place := re.fullmatch(r"(.+?):(\d{1,9}):\d+", fields.get("location", "")):
        case = replace(case, file=place[1], line=int(place[2]))
    if case.red:
        detail = yaml or "\n".join(point.comments)
        # Vitest nests the message under `error`.
        fields |= {key: text for key, text in _fields(fields.get("error", "")).items() if key in ("name", "message")}
        error = fields.get("message") or fields.get("error") or "\n".join(point.comments[:10])
        case = replace(case, message=common.with_type(fields.get("name"), error), detail=detail)

    inner = [inner_case for subtest in point.subtests for inner_case in _cases(subtest, names)]
    yield from (replace(inner_case, status=Status.SKIPPED) if directive else inner_case for inner_case in inner)
    if inner or fields.get("type") == "suite":
        if (case.red and not any(inner_case.red for inner_case in inner)) or (directive and not inner):
            yield case
    elif not groups and "duration_ms" in fields and ("exitCode" in fields or common.names_script(case.name)):
        status = Status.ERROR if case.red else Status.SKIPPED
        message = case.message or "the file ran no test"
        yield replace(case, status=status, file=case.name, line=None, message=message, whole_file=True)
    else:
        yield case
