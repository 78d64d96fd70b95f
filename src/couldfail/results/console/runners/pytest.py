"""pytest, with or without xdist."""

import re
from collections.abc import Collection

from couldfail.results.console.lines import total
from couldfail.results.console.runs import RunCollector

_OPENERS = "=123456789n"
_OWN_WORDS = {"deselected", "xfailed", "xpassed", "warning", "warnings", "rerun", "subtests"}
_WORDS = {"passed", "failed", "skipped", "error", "errors", "test", "tests", *_OWN_WORDS}
_OUTCOMES = ("PASSED", "FAILED", "ERROR", "SUBFAIL")
_REFUSALS = (
    "ERROR: file or directory not found",
    "ERROR: not found: ",
    "ERROR: module or package not found",
    "ERROR: Wrong expression passed to",
    "ERROR: Unknown config option",
    "ERROR: Missing required plugins",
    "ERROR: usage: ",
)


def pytest(lines: list[str]) -> RunCollector:
    reader = _Reader(lines)
    for at, line in enumerate(lines):
        if at in reader.summaries:
            reader.read_summary(at, line)
        elif line:
            reader.read(at, line)
    if reader.reported_faults:
        reader.end_log(len(lines))
    if reader.refusal and not reader.runs.red:
        reader.runs.refuse(*reader.refusal)
    return reader.runs.cut()


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.runs = RunCollector("pytest")
        self.summaries = {
            at: read for at, line in enumerate(lines) if line[:1] in _OPENERS and (read := _summary(line))
        }
        self.to_come = [found for found, sure in reversed(self.summaries.values()) if sure]
        self.before_recap = _before_recap(lines, self.summaries)
        self.nested = 0
        """How deep we are in sessions that a test ran and logged."""
        self.begin()

    def begin(self) -> None:
        self.log_start: int | None = None
        self.refusal: tuple[int, str] | None = None
        self.stopped = ""
        self.reported_faults = False

    def end_log(self, at: int) -> None:
        if self.log_start is not None:
            self.runs.logs.append(range(self.log_start, at))
        self.log_start = None

    def read_summary(self, at: int, line: str) -> None:
        found, sure = self.summaries[at]
        if sure:
            self.to_come.pop()
        if self.nested:
            self.nested -= sure
            return
        if not sure and (self.to_come or not self.runs.under_way):
            return
        foreign = self.reported_faults and not _failed(found)
        if self.log_start is not None and (foreign or at in self.before_recap):
            return
        if foreign:
            self.runs.cut()
        self.end_log(at)
        if self.refusal and not total(found, "passed", "failed"):
            self.runs.refuse(*self.refusal)
        else:
            _close(self.runs, at, line, found, self.stopped)
        self.begin()

    def read(self, at: int, line: str) -> None:
        runs = self.runs
        title = line.strip("=!_- ") if line[0] in "=!_-" else ""
        if title == "test session starts":
            self.read_start(at, line)
        elif self.nested:
            return
        elif title.startswith("Captured ") and line[0] == "-":
            self.log_start = at if self.log_start is None else self.log_start
        elif title == "short test summary info":
            self.end_log(at)
            runs.saw(at, line)
        elif title.startswith("ERROR collecting "):
            runs.fail(at, line, title.removeprefix("ERROR collecting "))
        elif line.startswith("!!!") and ("Interrupt" in title or "Exit" in title):
            self.stopped = line
            (runs.fail if "error" in title else runs.saw)(at, line)
        elif self.log_start is not None and self.to_come:
            return
        elif title in ("FAILURES", "ERRORS") and line[0] == "=":
            self.reported_faults = True
            runs.fail(at, line)
        elif line.startswith(_REFUSALS) and (not line.startswith("ERROR: usage") or "[file_or_dir]" in line):
            if runs.found and runs.found[-1][1].empty and at - runs.found[-1][0] <= 3 and not runs.under_way:
                runs.found.pop()  # The refusal goes to stderr, and may follow its own "no tests ran".
                runs.refuse(at, line)
            else:
                self.refusal = at, line
        elif line.endswith((": No module named pytest", "No module named 'pytest'")):
            if not runs.under_way and not line.startswith("E "):
                runs.refuse(at, line)
        elif line.startswith(("ImportError while loading conftest", "INTERNALERROR>")):
            runs.fail(at, line)
        elif line.startswith(("FAIL Required test coverage", "ERROR: Coverage failure")):
            self.stopped = line
        else:
            _read_test_line(runs, at, line)

    def read_start(self, at: int, line: str) -> None:
        if self.log_start is not None:
            if len(self.to_come) > self.nested + 1:
                self.nested += 1
                return
            if self.to_come and _failed(self.to_come[0]):
                return  # The inner session died before its summary.
        refusal = self.refusal
        if refusal and refusal[1].startswith("ERROR: usage"):
            self.runs.refuse(*refusal)
            refusal = None
        self.runs.cut().saw(at, line)
        self.begin()
        self.refusal = refusal


def _failed(found: dict[str, int]) -> int:
    return total(found, "failed", "error", "errors", "subtests failed")


def _before_recap(lines: list[str], summaries: Collection[int]) -> set[int]:
    """Summaries that the short list of outcomes follows with no new run between. They are some test's log."""
    found = set()
    recap_follows = False
    for at in reversed(range(len(lines)) if len(summaries) > 1 else ()):
        if "= short test summary info =" in lines[at]:
            recap_follows = True
        elif lines[at].endswith("%]") or "= test session starts =" in lines[at]:
            recap_follows = False
        elif recap_follows and at in summaries:
            found.add(at)
    return found


def _summary(line: str) -> tuple[dict[str, int], bool] | None:
    """A summary line's counts, and whether only pytest would print it so."""
    body = line.strip("= ")
    if not (body[:1].isdecimal() or body.startswith("no tests ")):
        return None
    body, timed, seconds = body.partition(" in ")
    if timed and not (seconds[:1].isdecimal() and ("s" in seconds or ":" in seconds)):
        return None
    if body.startswith(("no tests ran", "no tests collected")) or body.split(" (")[0].endswith(" collected"):
        return ({}, True) if timed or body == "no tests ran" else None
    parts = [part.split() for part in body.split(", ")]
    if not all(len(part) in (2, 3) and part[0].isdecimal() and (len(part) == 2 or part[1] in _WORDS) for part in parts):
        return None
    found = {" ".join(part[1:]): int(part[0]) for part in parts}
    if not found.keys() & {"passed", "failed", "skipped", "error", "errors", "deselected", "xfailed", "xpassed"}:
        return (found, True) if timed and found.keys() <= {"warning", "warnings"} else None
    if 0 in found.values() and not (timed and line[0] == "="):
        return None
    tested = found.keys() - {"error", "errors", "warning", "warnings"}
    return found, bool(timed or (tested and (line[0] == "=" or found.keys() & _OWN_WORDS)))


def _close(runs: RunCollector, at: int, line: str, found: dict[str, int], stopped: str) -> None:
    passed = total(found, "passed", "xpassed")
    failed = _failed(found)
    uncovered = "overage" in stopped and not failed
    runs.close(
        at,
        stopped if uncovered else line,
        passed,
        failed,
        total(found, "skipped", "xfailed"),
        red=uncovered,
        complete=not stopped or uncovered or "error" in stopped,
        deselected=total(found, "deselected"),
        other_counts=(
            total(found, "passed"),
            total(found, "subtests passed"),
            passed + total(found, "subtests passed"),
        ),
    )


def _read_test_line(runs: RunCollector, at: int, line: str) -> None:
    rest = line.rpartition("%] ")[2].removeprefix(line.partition(" ")[0] + " ") if line.startswith("[gw") else line
    outcome = name = ""
    if rest.startswith(_OUTCOMES):
        outcome, _, name = rest.partition(" ")
        if outcome.startswith("SUBFAIL"):
            name = next((word for word in name.split() if "::" in word), "")
        name = _without_message(name.strip())
        if outcome.endswith(":") or not _is_node(name):
            return
    elif "::" in line and _is_node(line):
        if found := re.search(r" (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: \(.*\))?(?: +\[[ \d%/]+\])?$", line):
            outcome, name = found[1], line[: found.start()].partition(" <- ")[0].rstrip()
    elif line.endswith("%]") or ".py " in line:
        marks = line.rpartition("[")[0].split() if line.endswith("%]") else line.split()
        if marks and not marks[-1].strip(".FEsxXRu,") and all(path.endswith(".py") for path in marks[:-1]):
            (runs.fail if "F" in marks[-1] or "E" in marks[-1] else runs.saw)(at, line)
    if outcome.startswith(_OUTCOMES[1:]):
        runs.fail(at, line, name)
    elif outcome:
        runs.saw(at, line, name if outcome == "PASSED" else "")


def _is_node(name: str) -> bool:
    path = name.partition("::")[0]
    return " " not in path and (path.endswith(".py") or ("::" in name and "." in path and ":" not in path[2:]))


def _without_message(name: str) -> str:
    """A parameter in brackets may itself hold the dash that starts the message."""
    head = name.partition(" - ")[0]
    if "[" in head and not head.endswith("]") and "] - " in name:
        return name.partition("] - ")[0] + "]"
    return name if "[" in head and not head.endswith("]") else head.removesuffix(" -")
