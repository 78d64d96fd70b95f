"""`dotnet test`, CTest, XCTest and Swift Testing, Dart and Flutter, and Bazel."""

import re

from couldfail.results.console.lines import counts, labelled_counts, total
from couldfail.results.console.runs import RunCollector


def dotnet(lines: list[str]) -> RunCollector:
    runs = RunCollector("dotnet")
    projects: dict[str, tuple[int, str, dict[str, int]]] = {}

    def close() -> None:
        if projects:
            parts = list(projects.values())
            passes = tuple(total(found, "passed", "succeeded") for _, _, found in parts)
            failing = [
                part for part in parts if total(part[2], "failed") or "Fail" in part[1][:16] or "Abort" in part[1]
            ]
            failed, skipped = (sum(total(found, word) for _, _, found in parts) for word in ("failed", "skipped"))
            at, line, _ = (failing or parts)[-1]
            runs.close(at, line, sum(passes), failed, skipped, red=bool(failing), other_counts=passes)
            projects.clear()

    for at, line in enumerate(lines):
        if line.startswith(("Passed!  -", "Failed!  -", "Skipped! -", "Passed! -", "Failed! -")):
            project = line.rpartition(" - ")[2] if ".dll" in line else ""
            if project in projects:
                close()
            projects[project] = at, line, labelled_counts(line)
        elif line.startswith(
            ("Test summary: total:", "Test run summary: ", "Test Run Succ", "Test Run Failed", "Test Run Abor")
        ):
            block = line if "total:" in line else ", ".join(lines[at + 1 : at + 6])
            projects[str(at)] = at, line, labelled_counts(block)
        elif line.startswith(("  Passed ", "  Failed ")) and line.endswith("s]"):
            (runs.saw if line[2] == "P" else runs.fail)(at, line, line[9:].rpartition(" [")[0])
        elif line.startswith(("No test is available in", "No test matches the given testcase filter")):
            projects[str(at)] = at, line, {}
    close()
    return runs.cut()


def ctest(lines: list[str]) -> RunCollector:
    runs = RunCollector("ctest")
    skipped = 0
    for at, line in enumerate(lines):
        if found := re.match(r"\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)", line):
            failed = int(found[1] or 0)
            runs.close(at, line, max(0, int(found[2]) - failed - skipped), failed, skipped)
            skipped = 0
        elif found := re.match(r" *\d+/\d+ Test +#\d+: (.+?) \.+ *\**([A-Z]\w+(?: Run \(Disabled)?)", line):
            if found[2] == "Passed":
                runs.saw(at, line, found[1])
            elif found[2] == "Skipped":
                skipped += 1
            elif not found[2].endswith("Disabled"):
                runs.fail(at, line, found[1])
        elif runs.just_failed and (found := re.match(r"\t *\d+ - (.+) \((?!Skipped|Disabled)", line)):
            runs.amend(found[1])
        elif line == "No tests were found!!!":
            runs.close(at, line, 0, 0)
    return runs.cut()


def swift(lines: list[str]) -> RunCollector:
    runs = RunCollector("swift")
    parts: dict[str, tuple[int, str, int, int, int]] = {}
    """The last summary of each framework. XCTest prints one for every suite, the outermost last."""

    def close(complete: bool) -> None:
        if parts:
            at, line, *_ = max(parts.values(), key=lambda part: (part[3], part[2]))
            ran, failed, skipped = (sum(column) for column in zip(*(part[2:] for part in parts.values()), strict=True))
            failed = failed and (len(runs.failures) or failed)  # XCTest counts assertions.
            each = tuple(part[2] for part in parts.values() if not failed)
            red = bool(failed) or (runs.red and not complete)
            runs.close(
                at, line, max(0, ran - failed - skipped), failed, skipped, red=red, complete=complete, other_counts=each
            )
            parts.clear()

    nested = False
    for at, line in enumerate(lines):
        if found := re.match(r"\s*Executed (\d+) tests?, with (?:(\d+) tests? skipped and )?(\d+) failures?", line):
            parts["xctest"] = at, line, int(found[1]), int(found[3]), int(found[2] or 0)
        elif found := re.match(r"\S+ +Test run with (\d+) tests? .*?(passed|failed) after", line):
            parts["testing"] = at, line, int(found[1]), int(found[2] == "failed"), 0
        elif found := re.match(
            r"Test [Cc]ase '(.+)' (passed|failed)|\S+ +Test (?!run )(.+) (passed|failed) after", line
        ):
            (runs.fail if "failed" in (found[2], found[4]) else runs.saw)(at, line, found[1] or found[3])
        elif line.startswith(("Test Suite 'All tests' ", "Test Suite 'Selected tests' ")):
            if "started" in line:
                close(not nested)
            nested = "started" in line
        elif line.startswith(("** TEST FAILED **", "** TEST SUCCEEDED **")):
            close(True) if parts else runs.close(at, line, red="FAILED" in line)
            if "FAILED" in line:
                runs.overrule(line)
    close(not nested)
    return runs.cut()


def dart(lines: list[str]) -> RunCollector:
    runs = RunCollector("dart")
    for at, line in enumerate(lines):
        if found := re.match(r"\d+:\d\d \+(\d+)(?: ~(\d+))?(?: -(\d+))?: (.*)", line):
            if re.match(r"All (?:other )?tests (?:passed|skipped)|Some tests failed", found[4]):
                runs.close(at, line, int(found[1]), int(found[3] or 0), int(found[2] or 0), red=found[4][0] == "S")
            elif found[3]:
                runs.fail(at, line, found[4][:-4] if found[4].endswith(" [E]") else "")
            else:
                runs.saw(at, line)
    return runs.cut()


def bazel(lines: list[str]) -> RunCollector:
    runs = RunCollector("bazel")
    for at, line in enumerate(lines):
        if found := re.match(r"Executed (\d+) out of (\d+) tests?: (.*)", line):
            tally = counts(re.sub(r"(?:tests?|was|were) ", "", found[3]))
            passed = total(tally, "pass", "passes")
            failed = sum(map(int, re.findall(r"\b(\d+) fails?", found[3])))
            runs.close(
                at, line, passed, failed, total(tally, "skipped"), cached=found[1] == "0" and passed > 0 and not failed
            )
        elif found := re.match(r"(@{0,2}[\w.+~-]*//\S+) +(?:\(cached\) )?(PASSED|FLAKY|FAILED|TIMEOUT)", line):
            (runs.saw if found[2] in ("PASSED", "FLAKY") else runs.fail)(at, line, found[1])
        elif line.startswith("ERROR: No test targets were found"):
            runs.close(at, line, 0, 0)
    return runs.cut()
