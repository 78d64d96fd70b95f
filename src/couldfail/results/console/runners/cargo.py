"""`cargo test` and cargo-nextest."""

import re

from couldfail.results.console.lines import counts, total
from couldfail.results.console.runs import RunCollector

_REFUSALS = ("error: no test target named", "error: no such command: `nextest`")


def cargo(lines: list[str]) -> RunCollector:
    runs = RunCollector("cargo")
    results: list[tuple[int, str, dict[str, int]]] = []
    running: int | None = None
    pending: list[tuple[int, str, str]] = []
    listing = False

    def end() -> None:
        for failure in pending:
            runs.fail(*failure)
        if results:
            _close(runs, results, complete=running is None)
        runs.cut()
        results.clear()
        pending.clear()

    if any("Nextest run ID" in line or line.lstrip().startswith(("Summary [", "FAIL [")) for line in lines):
        return runs  # nextest shows each failed test's own libtest output.
    for at, line in enumerate(lines):
        if line.startswith("test result: "):
            if running is not None:
                runs.logs.append(range(running, at))
            if line.startswith("test result: FAILED"):
                runs.fail(at, line)
            if running is None or line.startswith("test result: FAILED"):
                for failure in pending:
                    runs.fail(*failure)
            pending.clear()
            results.append((at, line, counts(line)))
            running, listing = None, False
        elif line.startswith("running ") and line.endswith((" test", " tests")) and line.split()[1].isdecimal():
            running = at
            runs.saw(at, line)
        elif line.startswith("test ") and " ... " in line:
            name, _, outcome = line[5:].rpartition(" ... ")
            name = name.partition(" (line ")[0].removesuffix(" - should panic")
            if outcome.startswith("FAILED"):
                pending.append((at, line, name))
            elif outcome == "ok":
                runs.saw(at, line, name)
        elif line.startswith("---- ") and line.endswith(" stdout ----"):
            pending.append((at, line, line[5:-12].partition(" (line ")[0]))
        elif line == "failures:":
            listing = True
        elif listing and line.startswith("    ") and line[4] != " ":
            pending.append((at, line, line[4:].partition(" (line ")[0]))
        elif line.lstrip().startswith("Finished ") and "target(s)" in line:
            end()
            running = None
        elif line.startswith(("error: test failed", "error: doctest failed")):
            runs.fail(at, line)
        elif line.startswith("error: could not compile") and " test" in line.partition("(")[2].partition(")")[0]:
            if results:
                end()
            runs.fail(at, line)
        elif line.startswith(_REFUSALS):
            runs.refuse(at, line)
        else:
            listing = False
    end()
    return runs


def _close(runs: RunCollector, results: list[tuple[int, str, dict[str, int]]], complete: bool) -> None:
    def summed(word: str) -> int:
        return sum(found.get(word, 0) for _, _, found in results)

    parts = tuple(found.get("passed", 0) for _, _, found in results)
    failing = next(((at, line) for at, line, _ in results if line.startswith("test result: FAILED")), runs.first_red)
    at, line = failing or max(results, key=lambda result: result[2].get("passed", 0))[:2]
    runs.close(
        at,
        line,
        summed("passed") if any("passed" in found for _, _, found in results) else None,
        summed("failed"),
        summed("ignored"),
        red=runs.red,
        complete=complete,
        deselected=summed("filtered"),
        other_counts=(*parts, sum(parts[:-1])),  # Doctests come last, and are often left out of a count.
        groups=sum(line.startswith("test result: ok") and found.get("passed", 1) > 0 for _, line, found in results),
    )


def nextest(lines: list[str]) -> RunCollector:
    runs = RunCollector("nextest")
    for at, line in enumerate(lines):
        if "s] " not in line:
            continue
        found = re.match(r" *(?:TRY \d+ )?([A-Za-z-]+) \[ *[\d.]+s\] +(?:\([ \d/─]+\) )?(.+)", line)
        if found is None:
            continue
        if found[1] == "Summary":
            tally = counts(found[2].partition(": ")[2])
            failed = total(tally, "failed", "timed", "exec")
            runs.close(at, line, total(tally, "passed"), failed, total(tally, "skipped"))
        elif found[1] in ("PASS", "LEAK"):
            runs.saw(at, line, found[2])
        elif found[1].startswith(("FAIL", "SIG", "TIMEOUT", "ABORT")):
            if not runs.just_failed:
                runs.fail(at, line, found[2])
            else:
                runs.amend(found[2])
    return runs.cut()
