"""Jest and Vitest."""
# ruff: noqa: RUF001

import re

from couldfail.results.console.lines import counts, holds, total, untimed
from couldfail.results.console.runs import RunCollector

_SCRIPT = r"\S+\.(?:[cm]?[jt]sx?|vue|svelte)\b"
_NOT_TESTS = ("Console", "Deprecation Warning", "Validation Warning", "Cannot log after", "Multiple configs")


def jest(lines: list[str]) -> RunCollector:
    runs = RunCollector("jest")
    suites: dict[str, int] = {}
    path = ""
    uncovered = ""
    log_start: int | None = None
    for at, printed in enumerate(lines):
        line = printed.lstrip()
        if log_start is not None and printed[:4].strip():
            runs.logs.append(range(log_start, at))
            log_start = None
        if log_start is not None:
            continue
        if line.startswith(("console.log", "console.error", "console.warn", "console.info")) and "(" not in line:
            log_start = at
        elif line.startswith("Test Suites:") and (suites := counts(line)):
            (runs.fail if "failed" in suites else runs.saw)(at, printed)
        elif (
            line.startswith("Tests:")
            and (found := counts(line))
            and (suites or ("total" in found and (runs.under_way or line.startswith("Tests:  "))))
        ):
            failed = total(found, "failed")
            quote = printed if failed else lines[at - 1] if "failed" in suites else uncovered or printed
            skipped = total(found, "skipped", "todo", "pending")
            red = "failed" in suites or bool(uncovered)
            groups = total(suites, "passed") if suites else None
            runs.close(at, quote, total(found, "passed"), failed, skipped, red=red, groups=groups)
            suites, path, uncovered = {}, "", ""
        elif line.startswith(("PASS ", "FAIL ")) and " > " not in line and not line.endswith("]"):
            if named := re.fullmatch(rf"(?:\S+ +)?({_SCRIPT})(?: \(.*\))?", line[5:].strip()):
                path = named[1]
                if line.startswith("PASS"):
                    runs.saw(at, printed, path)
                else:
                    runs.fail(at, printed, path)
        elif line.startswith(("● Validation Error", "● Unrecognized CLI Parameter")):
            runs.refuse(at, printed)
        elif line.startswith("● ") and not line[2:].startswith(_NOT_TESTS) and (path or " › " in line):
            if line != "● Test suite failed to run":
                runs.failures.pop(path, None)
                runs.fail(at, printed, line[2:])
        elif line == "● Test suite failed to run" or (line.startswith("✕ ") and (path or line.endswith(" ms)"))):
            runs.fail(at, printed)
        elif line.startswith("✓ ") and path:
            runs.saw(at, printed, untimed(line[2:]))
        elif line.startswith("No tests found") and (", exiting with" in line or "related to files" in line):
            runs.close(at, printed, 0, 0)
        elif line.startswith("Jest: ") and "threshold" in line:
            uncovered = printed
    if suites and runs.first_red is None and "passed" in suites:
        at = max(at for at, line in enumerate(lines) if line.lstrip().startswith("Test Suites:"))
        runs.close(at, lines[at], groups=suites["passed"])
    return runs.cut()


def vitest(lines: list[str]) -> RunCollector:
    runs = RunCollector("vitest")
    files: tuple[int, dict[str, int]] | None = None
    for at, printed in enumerate(lines):
        line = printed.lstrip()
        if line.startswith(("stdout | ", "stderr | ")):
            runs.begin_log(at)
        elif line.startswith("Test Files ") and (line.endswith((")", "no tests", "passed", "failed"))):
            files = at, counts(line)
            (runs.fail if "failed" in files[1] else runs.saw)(at, printed)
        elif line.startswith("Tests ") and re.match(
            r"Tests +(?:no tests$|\d+ (?:passed|failed|skipped|todo|exp))", line
        ):
            found = counts(line)
            failed = total(found, "failed")
            broken = files is not None and "failed" in files[1]
            runs.close(
                at,
                lines[files[0]] if files and broken and not failed else printed,
                total(found, "passed"),
                failed,
                total(found, "skipped", "todo", "expected"),
                red=broken,
                groups=total(files[1], "passed") if files else None,
            )
            files = None
        elif line.startswith(("Errors  ", "Type Errors  ", "ERROR: Coverage for ")) and runs.found:
            if not runs.under_way and not line.endswith("no errors"):
                runs.overrule(printed)
        elif line.startswith("FAIL ") and (" > " in line or line.endswith("]")):
            if named := re.match(rf"FAIL +(?:\S+ +)?({_SCRIPT}(?: > .*)?)", line):
                runs.fail(at, printed, named[1])
        elif line.startswith(("✓ ", "❯ ", "× ")):
            if named := re.match(rf". +(?:\S+ +)?({_SCRIPT})(?: +\((\d+ tests?[^)]*)\)|( > .*))", line):
                name = named[1] + untimed("." + (named[3] or ""))[1:]
                if line[0] == "✓":
                    runs.saw(at, printed, name)
                elif line[0] == "×" or "failed" in (named[2] or ""):
                    runs.fail(at, printed, name if named[3] else "")
        elif line.startswith("No test files found"):
            runs.close(at, printed, 0, 0)
        elif line.startswith("⎯⎯") and not runs.just_failed and holds(line, ("Failed ", "Unhandled E", "Startup E")):
            runs.fail(at, printed)
    if files and not runs.red:
        runs.close(files[0], lines[files[0]], groups=total(files[1], "passed"), empty="passed" not in files[1])
    return runs.cut()
