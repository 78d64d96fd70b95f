"""`go test`, its -json stream, and gotestsum."""

import re

from couldfail.results.console.lines import counts, total
from couldfail.results.console.runs import RunCollector

_REFUSALS = ("go: cannot find main module", "go: go.mod file not found", "no Go files in ", "pattern ./...: directory")
_NO_PACKAGE = ("directory not found", "is not in std", "no Go files in ", "no such file or directory")


class _Invocation:
    """The packages of one `go test`."""

    def __init__(self, runs: RunCollector) -> None:
        self.runs = runs
        self.packages: dict[str, str] = {}
        """Each as `ok`, `cached`, `empty`, `failed` or `absent`."""
        self.tests: list[tuple[str, str]] = []
        self.pending: list[tuple[int, str, str, str]] = []
        """Tests whose package has not given its verdict."""
        self.parts: list[int] = []
        self.verdict: tuple[int, str] | None = None
        self.uncounted = self.running = False

    def settle(self, trust_pass: bool = False) -> list[str]:
        outcomes = []
        for at, line, outcome, name in self.pending:
            if outcome == "FAIL" and trust_pass:
                continue
            if outcome == "FAIL":
                self.runs.fail(at, line, name)
            else:
                self.runs.saw(at, line, name if outcome == "PASS" else "")
            self.tests.append((outcome, name))
            outcomes.append(outcome)
        self.pending.clear()
        return outcomes

    def package(self, at: int, line: str, name: str, state: str, after_pass: bool) -> None:
        # Without its own PASS line, an `ok` may follow another package's failures through grep.
        outcomes = self.settle(trust_pass=after_pass and state != "failed")
        if state in ("ok", "cached") and outcomes and set(outcomes) == {"SKIP"} and after_pass:
            state = "empty"
        self.uncounted |= state in ("ok", "cached") and "PASS" not in outcomes
        self.parts.append(outcomes.count("PASS"))
        self.packages[name] = state
        self.running = False
        if state == "failed":
            self.runs.fail(at, line, "" if "FAIL" in outcomes else name)
        elif state != "empty":
            self.runs.saw(at, line, "" if state == "absent" else name)
        if self.verdict is None or state != "empty":
            self.verdict = at, line

    def end(self, summary: dict[str, int] | None = None) -> None:
        unfinished = bool(self.pending) or self.running
        self.settle()
        runs, states = self.runs, list(self.packages.values())
        if self.verdict is None:
            runs.cut()
            return
        if "absent" in states and set(states) <= {"absent"}:
            runs.refuse(*self.verdict)
            return
        passes = [name for outcome, name in self.tests if outcome == "PASS"]
        outcomes = [outcome for outcome, _ in self.tests]
        top_level = sum("/" not in name for name in passes)
        parents = {name.rpartition("/")[0] for name in passes}
        passed = len(passes) if passes and not self.uncounted else None
        failed = outcomes.count("FAIL") or (None if runs.red or passed is None else 0)
        skipped = outcomes.count("SKIP")
        if summary is not None:
            failed, skipped = total(summary, "failure", "failures", "error", "errors"), total(summary, "skipped")
            passed = max(0, total(summary, "tests", "test") - total(summary, "failure", "failures") - skipped)
        ran = [state for state in states if state != "empty"]
        leaves = sum(name not in parents for name in passes)
        runs.close(
            *(runs.first_red if runs.first_red and summary is None else self.verdict),
            passed,
            failed,
            skipped,
            red=runs.red,
            complete=not unfinished and "absent" not in states,
            other_counts=(top_level, len(passes) - top_level, leaves, *self.parts),
            groups=sum(state in ("ok", "cached") for state in states) if states else None,
            empty=bool(states) and not ran,
            cached=bool(ran) and set(ran) == {"cached"},
        )


def go(lines: list[str]) -> RunCollector:
    runs = RunCollector("go")
    run = _Invocation(runs)
    after_pass = absent = False
    log_start: int | None = None
    for at, printed in _by_package(lines):
        line = _from_json(printed) if printed.startswith('{"') else printed.lstrip()
        if line.startswith("--- ") and line[4:10] in ("PASS: ", "FAIL: ", "SKIP: ") and line[10:].strip():
            run.pending.append((at, printed, line[4:8], line[10:].split()[0]))
        elif line.startswith("=== RUN "):
            run.running = True
            runs.saw(at, printed)
            log_start = at if log_start is None else log_start
        elif printed[:2] in ("  ", "\t\t") and run.running:
            continue
        elif line.startswith(("ok", "FAIL", "?", "✓ ", "✖ ", "∅ ")) and (found := _package(line)):
            name, state = found
            if name in run.packages:
                pending, run.pending, run.running = run.pending, [], False
                run.end()
                run = _Invocation(runs)
                run.pending = pending
            if log_start is not None:
                runs.logs.append(range(log_start, at))
            state = "absent" if absent and line.endswith("[setup failed]") else state
            run.package(at, printed, name, state, after_pass)
            after_pass, absent, log_start = False, False, None
        elif line == "PASS":
            after_pass = True
        elif line == "FAIL" and len(lines) <= 2 and not at:
            runs.fail(at, printed)  # All that `tail -1` leaves.
        elif line == "FAIL" and run.packages and not run.pending and not run.running:
            # It closes a run of several packages, and may be all that `tail` leaves of the failure.
            if "absent" not in run.packages.values() and not _opens_verdict(lines[at + 1 : at + 4]):
                runs.fail(at, printed)
                run.end()
                run = _Invocation(runs)
        elif line.startswith("panic: ") and (run.running or run.pending or "test timed out" in line):
            runs.fail(at, printed)
        elif line.startswith("=== FAIL: ") and len(words := line.split()) > 3:
            runs.fail(at, printed, words[3])
        elif line.startswith("DONE ") and (summary := counts(line)).keys() & {"tests", "test"}:
            run.settle()
            run.verdict, run.running = (at, printed), False
            run.end(summary)
            run = _Invocation(runs)
        elif line.startswith(_REFUSALS) or line.endswith(_NO_PACKAGE) or "is not in std" in line:
            absent = ".go:" not in line
    if after_pass and run.pending and not run.verdict:
        run.settle(trust_pass=True)
        run.verdict, run.running = (len(lines) - 1, "PASS"), False
    run.end()
    return runs


def _by_package(lines: list[str]) -> list[tuple[int, str]]:
    """The -json stream interleaves packages, which the plain form prints one after another."""
    first: dict[str, int] = {}

    def place(numbered: tuple[int, str]) -> int:
        at, line = numbered
        package = line.partition('"Package":')[2].split('"')[1:2] if line.startswith('{"') else None
        return first.setdefault(package[0], at) if package else at

    return sorted(enumerate(lines), key=place)


def _opens_verdict(following: list[str]) -> bool:
    return any(line.startswith("FAIL") and _package(line) for line in following)


def _package(line: str) -> tuple[str, str] | None:
    """The package that this line closes, and how."""
    mark, name, rest = [*line.split(None, 2), "", ""][:3]
    if mark in ("✓", "✖", "∅"):
        if not line.startswith(f"{mark}  {name}") or not re.match(r"\((?:cached|[\d.m]+m?s)\)", rest):
            return None
        return name, {"✖": "failed", "∅": "empty"}.get(mark, "cached" if "cached" in rest else "ok")
    if mark == "?":
        return (name, "empty") if rest == "[no test files]" else None
    first = rest.split()[0] if rest else ""
    timed = first.endswith("s") and first[:-1].replace(".", "", 1).isdecimal()
    if name.isdecimal():
        return None
    if mark == "FAIL" and (timed or rest.endswith(("[build failed]", "[setup failed]")) or line == f"FAIL\t{name}"):
        return name, "failed"
    if mark == "ok" and (timed or first == "(cached)" or (not rest and ("/" in name or "\t" in line))):
        return name, "empty" if "[no tests to run]" in rest else "ok" if first != "(cached)" else "cached"
    return None


def _from_json(line: str) -> str:
    """The plain line that an event stands for. A long event is cut, so it is not parsed as JSON."""
    event = dict(re.findall(r'"(Action|Package|Test|Output)": ?"((?:[^"\\]|\\.)*)', line))
    action = event.get("Action", "")
    if "Test" in event:
        return f"--- {action.upper()}: {event['Test']}" if action in ("pass", "fail", "skip") else ""
    return event.get("Output", "").replace("\\t", "\t").removesuffix("\\n") if action == "output" else ""
