"""Maven and Gradle."""

import re

from couldfail.results.console.lines import counts, labelled_counts, total
from couldfail.results.console.runs import RunCollector


def maven(lines: list[str]) -> RunCollector:
    runs = RunCollector("maven")
    modules: list[tuple[int, str, dict[str, int]]] = []
    classes: list[tuple[int, str, dict[str, int]]] = []
    idle: tuple[int, str] | None = None
    for at, line in enumerate(lines):
        body = line.partition("] ")[2] if line.startswith("[") else line
        if body.startswith("Tests run: "):
            found = labelled_counts(body)
            name = body.rpartition(" in ")[2] if " in " in body else ""
            (classes if "Time elapsed" in body else modules).append((at, line, found))
            runs.fail(at, line) if total(found, "failures", "errors") else runs.saw(at, line, name)
        elif body.strip() == "T E S T S":
            runs.begin_log(at)
        elif body.endswith(("<<< FAILURE!", "<<< ERROR!")):
            runs.fail(at, line, body.split()[0])
        elif body in ("Tests are skipped.", "No tests to run."):
            idle = at, line
        elif body in ("BUILD SUCCESS", "BUILD FAILURE"):
            _close_maven(runs, modules, classes, (at, line) if body == "BUILD FAILURE" else None, True)
            if idle and not modules and not classes and body == "BUILD SUCCESS":
                runs.close(*idle, 0, 0)
            modules, classes, idle = [], [], None
        elif body.startswith("Failed to execute goal") and ("surefire" in body or "failsafe" in body):
            if "No tests matching pattern" in body or "No tests were executed" in body:
                runs.refuse(at, line)
            elif not runs.just_failed:
                runs.fail(at, line)
    _close_maven(runs, modules, classes, None, bool(modules))
    return runs.cut()


def _close_maven(
    runs: RunCollector,
    modules: list[tuple[int, str, dict[str, int]]],
    classes: list[tuple[int, str, dict[str, int]]],
    failure: tuple[int, str] | None,
    complete: bool,
) -> None:
    parts = modules or classes
    if not parts:
        return
    failing = [(at, line) for at, line, found in parts if total(found, "failures", "errors")]
    runs.close(
        *(failing[-1] if failing else failure or parts[-1][:2]),
        sum(_passed(found) for _, _, found in parts) if complete else None,
        sum(total(found, "failures", "errors") for _, _, found in parts),
        sum(total(found, "skipped") for _, _, found in parts),
        red=failure is not None,
        complete=complete,
        other_counts=tuple(_passed(found) for _, _, found in (*modules, *classes)),
        groups=sum(not total(found, "failures", "errors") for _, _, found in classes) if classes else None,
    )


def _passed(found: dict[str, int]) -> int:
    return max(0, total(found, "tests run") - total(found, "failures", "errors", "skipped"))


def gradle(lines: list[str]) -> RunCollector:
    runs = RunCollector("gradle")
    states: dict[str, str] = {}
    tallies: list[dict[str, int]] = []

    def close(at: int, line: str, red: bool, complete: bool) -> None:
        ran = {state for state in states.values() if state not in ("NO-SOURCE", "SKIPPED")}
        failed = sum(total(found, "failed") for found in tallies)
        skipped = sum(total(found, "skipped") for found in tallies)
        passed = sum(total(found, "tests", "test") for found in tallies) - failed - skipped
        runs.close(
            at,
            line,
            max(0, passed) if tallies else len(runs.passes) if runs.passes and not red and complete else None,
            failed if tallies else None,
            skipped,
            red=red,
            complete=complete,
            empty=bool(states) and not ran,
            cached=bool(ran) and ran <= {"UP-TO-DATE", "FROM-CACHE"},
        )
        states.clear()
        tallies.clear()

    for at, line in enumerate(lines):
        if line.startswith("> Task :"):
            task, _, state = line[7:].partition(" ")
            name = task.rpartition(":")[2]
            if name.endswith(("test", "Test")) and not name.startswith(
                ("compile", "lint", "assemble", "check", "pmd", "pre")
            ):
                states[task] = state
                (runs.fail if state == "FAILED" else runs.saw)(at, line)
        elif line.endswith((" FAILED", " PASSED")) and " > " in line:
            (runs.fail if line.endswith("FAILED") else runs.saw)(at, line, line[:-7].strip())
        elif line[:1].isdecimal() and re.match(r"\d+ tests? completed, ", line):
            tallies.append(counts(line))
            (runs.fail if "failed" in line else runs.saw)(at, line)
        elif line.startswith("> There were failing tests"):
            runs.fail(at, line)
        elif line.startswith("> No tests found for given includes"):
            runs.refuse(at, line)
            states.clear()
        elif line.startswith(("BUILD SUCCESSFUL", "BUILD FAILED")) and runs.under_way:
            # `ignoreFailures` lets a build with failed tests succeed.
            counted = any("failed" in found for found in tallies) and runs.first_red
            close(*(counted or (at, line)), red="FAILED" in line or bool(counted), complete=True)
    if tallies and runs.first_red:
        close(*runs.first_red, red=True, complete=False)
    return runs.cut()
