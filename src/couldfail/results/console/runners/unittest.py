"""unittest, and Django's runner, which is built on it."""

import re

from couldfail.results.console.lines import labelled_counts, total
from couldfail.results.console.runs import RunCollector

_TEST = r"(\w+) \(([\w.]+)\)"


def unittest(lines: list[str]) -> RunCollector:
    runs = RunCollector("unittest")
    ran: tuple[int, int] | None = None
    unloaded: dict[str, bool] = {}
    """Labels that could not be imported, and whether the label itself names nothing."""
    label = current = ""
    for at, line in enumerate(lines):
        if line.startswith("Ran ") and (found := re.match(r"Ran (\d+) tests?(?: in [\d.]+ ?s\w*)?\.?$", line)):
            if ran:
                runs.cut()
            ran = at, int(found[1])
            runs.saw(at, line)
        elif _is_verdict(line, ran is not None):
            _close(runs, at, line, ran[1] if ran else None, unloaded)
            ran, unloaded, label = None, {}, ""
        elif line.startswith(("FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: ")):
            if found := re.match(_TEST.replace(r"(\w+)", r"([\w./]+)"), line.partition(": ")[2]):
                label = found[1] if "_FailedTest" in found[2] else ""
                if label:
                    unloaded[label] = False
                if "." in found[2] or found[1].startswith(("test", "setUp", "tearDown")):
                    runs.fail(at, line, label or _name(found))
        elif label and line.startswith(("ModuleNotFoundError", "AttributeError", "ImportError: No module")):
            unloaded[label] = _names_nothing(label, line, lines[max(0, at - 3) : at])
        elif line.startswith("test") or " ... " in line:
            if found := re.match(_TEST, line.lstrip()):
                current = _name(found)
            outcome = line.rpartition(" ... ")[2]
            if current and outcome in ("FAIL", "ERROR"):
                runs.fail(at, line, "" if "_FailedTest" in current else current)
            elif current and outcome == "ok":
                runs.saw(at, line, current)
        elif _is_refusal(line):
            runs.refuse(at, line)
    if ran and not ran[1]:
        runs.close(ran[0], lines[ran[0]], 0, 0)
    elif not runs.found and not runs.under_way and "Found 0 test(s)." in lines:
        runs.close(lines.index("Found 0 test(s)."), "Found 0 test(s).", 0, 0)
    return runs.cut()


def _is_refusal(line: str) -> bool:
    if ": error: " in line:
        return line.partition(":")[0].endswith(("runtests.py", "manage.py test", "-m unittest"))
    return line.startswith("ImportError: Start directory is not importable")


def _is_verdict(line: str, counted: bool) -> bool:
    if line.startswith(("FAILED (failures=", "FAILED (errors=", "OK (skipped=", "OK (expected failures=")):
        return line.endswith(")")
    return counted and (line in ("OK", "FAILED") or line.startswith(("OK (", "FAILED (", "NO TESTS RAN")))


def _name(found: re.Match[str]) -> str:
    """Python 3.11 repeats the method inside the brackets; older versions do not."""
    method, owner = found.groups()
    return owner if owner.endswith("." + method) else f"{owner}.{method}"


def _names_nothing(label: str, error: str, before: list[str]) -> bool:
    """Whether the loader missed the label itself, rather than something that the test module imports."""
    missing = error.rstrip("'").rpartition("'")[2].partition(";")[0]
    if any(line.endswith("in <module>") for line in before):
        return False
    return label in (missing, missing.rpartition(".")[2]) or f"attribute '{label}'" in error or f"'{label}." in error


def _close(runs: RunCollector, at: int, line: str, ran: int | None, unloaded: dict[str, bool]) -> None:
    found = labelled_counts(line) if "=" in line else {}
    failed = total(found, "failures", "errors", "unexpected successes")
    skipped = total(found, "skipped", "skip", "expected failures")
    if unloaded and all(unloaded.values()) and failed == len(unloaded):
        if ran is None or ran <= failed:
            runs.refuse(at, line)
        else:  # The other labels passed, but not all that was asked for ran.
            runs.close(at, line, max(0, ran - failed - skipped), 0, skipped, complete=False)
        return
    passed = None if ran is None else max(0, ran - failed - skipped)
    red = line.startswith("FAILED")
    runs.close(at, line, passed, failed if found or not red else None, skipped, red=red)
