"""SymPy's `bin/test`, and tox and nox, which run other runners."""

import re

from couldfail.results.console.lines import total
from couldfail.results.console.runs import RunCollector


def sympy(lines: list[str]) -> RunCollector:
    runs = RunCollector("sympy")
    for at, line in enumerate(lines):
        if line.lstrip("= ").startswith("tests finished: "):
            # The summary wraps at the terminal's width.
            summary = line if "seconds" in line else " ".join(lines[at : at + 2])
            found = {words.strip(): int(count) for count, words in re.findall(r"\b(\d+) ([a-z ]+)", summary)}
            passed = total(found, "passed", "expected to fail but passed")
            skipped = total(found, "skipped", "expected to fail")
            failed = total(found, "failed", "exceptions")
            runs.close(at, summary, passed, failed, skipped, other_counts=(total(found, "passed"),))
        elif line == "DO *NOT* COMMIT!":
            if runs.found and not runs.under_way:
                runs.overrule(line)
            else:
                runs.close(at, line, red=True)
        elif ".py:test" in line and (named := re.fullmatch(r"_* ?(\S+\.py:test\w*) ?_*", line)):
            if line[0] in "_ ":
                runs.fail(at, line, named[1])
        elif line.endswith(("[OK]", "[FAIL]")) and (runs.under_way or ".py[" in line):
            path = line.partition("[")[0] if ".py[" in line else ""
            runs.saw(at, line, path) if line.endswith("[OK]") else runs.fail(at, line)
        elif "= test process starts =" in line:
            runs.cut().saw(at, line)
            runs.begin_log(at)
    return runs.cut()


def tox(lines: list[str]) -> RunCollector:
    runs = RunCollector("tox")
    for at, line in enumerate(lines):
        if line.startswith(("  congratulations :)", "  evaluation failed :(")):
            runs.close(at, line, red=runs.red or "failed" in line, groups=len(runs.passes))
        elif found := re.match(r"  (\S+): (?:OK \([\d.]+[= ]|commands succeeded)", line):
            runs.saw(at, line, found[1])
        elif found := re.match(r"(?:  |ERROR: +)(\S+): (?:FAIL code |commands failed)", line):
            runs.fail(at, line, found[1])
    return runs.cut()


def nox(lines: list[str]) -> RunCollector:
    runs = RunCollector("nox")
    last: tuple[int, str] | None = None
    for at, line in enumerate(lines):
        if line.startswith("nox > Running session "):
            runs.saw(at, line)
            last = None
        elif found := re.match(r"nox > (?:Session|\*) (\S+?):? (was successful|success|failed|aborted|raised)", line):
            (runs.saw if "success" in found[2] else runs.fail)(at, line, found[1])
            last = at, line
    if last:
        runs.close(*(runs.first_red or last), red=runs.red, groups=len(runs.passes))
    return runs.cut()
