"""Which test runs a command's printed output shows, and how each went."""
# ruff: noqa: RUF001

from importlib import import_module

from msgspec.structs import replace

from couldfail.results.console.lines import holds, plain, split
from couldfail.results.console.model import PrintedRun
from couldfail.results.console.replays import replay_line
from couldfail.results.console.runs import RunCollector

# A reader is loaded, and its patterns compiled, only for output that holds one of its signs.
# fmt: off
_READERS: dict[str, tuple[str, ...]] = {
    "pytest.pytest": (
        " passed", " failed", " skipped", " deselected", " error", " xfailed", " xpassed", " warning", " collected",
        "FAILED", "PASSED", "ERROR", "= FAILURES", "no tests ran", "%]", "session starts", "pytest", "conftest",
    ),
    "unittest.unittest": (
        "Ran ", "FAILED (", "OK (", "FAIL: test", "ERROR: ", " ... ", "0 test(s)", "Start dir", ": error: ",
    ),
    "python_tools.sympy": ("tests finished: ", "DO *NOT* COMMIT", "test process starts", "[OK]", "[FAIL]", ".py:test"),
    "python_tools.tox": ("congratulations :)", "evaluation failed :(", ": FAIL code ", ": commands failed"),
    "python_tools.nox": ("nox > ",),
    "go.go": (
        "ok  ", "ok\t", "\nok ", "- FAIL: ", "= FAIL: ", "FAIL\t", "FAIL ", "\nFAIL\n", "--- PASS", "=== RUN",
        "[no test", "\"Action\"", "DONE ", "panic: test", "go: ", "✓  ", "✖  ",
    ),
    "cargo.cargo": (
        "test result: ", "\nrunning ", " ... ", " stdout ----", "test failed", "could not compile", "error: no ",
    ),
    "cargo.nextest": ("Summary [", "PASS [", "FAIL ["),
    "jest.jest": ("Tests:", "Test Suites:", "PASS ", "FAIL ", "● ", "✕ ", "No tests found"),
    "jest.vitest": (
        "Test Files ", "Tests ", "FAIL ", " test)", " tests)", " failed)", "No test files found", "⎯⎯", "s > ",
    ),
    "javascript.mocha": (" passing", " failing", "Error: No test files found"),
    "javascript.bun": (" fail\n", "(pass) ", "(fail) "),
    "javascript.deno": (" passed | ", "steps) | ", "step) | ", " ... ok (", " ... FAILED (", "No test modules found"),
    "javascript.ava": ("  ─\n", "✘ [fail]: "),
    "javascript.playwright": (" worker", " passed (", " › ", "Error: No tests found"),
    "javascript.cypress": ("✔  ", "✖  "),
    "tap.tap": ("ℹ ", "✔ ", "✖ ", "# pass ", "# fail ", "\n1..", "not ok ", "\nok 1 ", "\nResult: "),
    "jvm.maven": ("Tests run: ", "Tests are skipped.", "No tests to run.", "surefire", "<<< FAILURE!", "<<< ERROR!"),
    "jvm.gradle": ("> Task :", " completed, ", "BUILD FAILED", "BUILD SUCCESSFUL", "() FAILED"),
    "scripting.rspec": (" example, ", " examples, ", "\nrspec "),
    "scripting.minitest": (" assertions, ", "#test"),
    "scripting.phpunit": (" assertion)", " assertions)", ", Assertions: ", "No tests executed!", "\nThere w"),
    "scripting.exunit": (" failure", ") test ", "There are no tests to run"),
    "compiled.dotnet": (
        "ed!  -", "ed! -", "Test summary: ", "Test run summary: ", "Test Run ", "\n  Failed ", "\nNo test ",
    ),
    "compiled.ctest": ("% tests passed", " Test #", " Test  #", "No tests were found!!!"),
    "compiled.swift": ("Test Case '", "Test case '", "Executed ", " Test run with ", "** TEST "),
    "compiled.dart": ("\n00:", "\n01:", "\n02:", ": All tests passed!", ": Some tests failed"),
    "compiled.bazel": ("\nExecuted ", "PASSED in ", "FAILED in ", "No test targets were found"),
}
_PROGRAMS = (
    "pytest", "py.test", "tox", "nox", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "bats", "gotestsum",
)
# fmt: on


def read_tallies(output: str) -> list[PrintedRun]:
    """One tally for each run of a test runner, in the order printed."""
    text = plain(output)
    lines = split(text)
    bare = "\n" + "\n".join(lines) + "\n"
    readings = [_read(reader, lines) for reader, signs in _READERS.items() if holds(bare, signs)]
    if "not found" in bare:
        readings += _not_installed(lines)
    found = _without_repeats(_outside_logs(readings, len(lines)))
    if not found and holds(bare.lower(), ("pass", "fail")):
        found = [tally for _, tally in _read("generic.generic", lines).tallies()]
    if replayed := replay_line(text, "test"):
        if not found and "test" in replayed:
            return [
                PrintedRun(
                    runner="nx" if "nx" in replayed.split() else "turbo", quote=replayed, complete=True, cached=True
                )
            ]
        return [replace(tally, cached=True) for tally in found]
    return found


def _read(reader: str, lines: list[str]) -> RunCollector:
    module, _, function = reader.partition(".")
    runs: RunCollector = getattr(import_module(f"{__package__}.runners.{module}"), function)(lines)
    return runs


def _not_installed(lines: list[str]) -> list[RunCollector]:
    missing = []
    for at, line in enumerate(lines):
        if "not found" in line and "sh:" in line.partition(" ")[0]:
            for program in set(line.replace(":", " ").split()).intersection(_PROGRAMS):
                missing.append(RunCollector(program))
                missing[-1].refuse(at, line)
    return missing


def _outside_logs(readings: list[RunCollector], length: int) -> list[PrintedRun]:
    """The tallies in order, without those that a test printed into its own runner's log."""
    owners: list[RunCollector | None] = [None] * length
    for runs in readings:
        for log in runs.logs if runs.found else ():
            owners[log.start : log.stop] = [runs] * len(log)
    found = [(at, tally) for runs in readings for at, tally in runs.tallies() if owners[at] in (None, runs)]
    return [tally for _, tally in sorted(found, key=lambda seen: seen[0])]


def _without_repeats(found: list[PrintedRun]) -> list[PrintedRun]:
    """tox, nox and Cypress report on the runners that they start, and one run must not count twice."""
    if any(tally.runner == "cypress" and tally.complete for tally in found):
        found = [tally for tally in found if tally.runner != "mocha"]
    inner = [tally for tally in found if tally.runner not in ("tox", "nox")]
    if inner and (any(tally.red for tally in inner) or not any(tally.red for tally in found)):
        return inner
    return found
