"""`node --test` in both its styles, and the TAP of bats, tape and prove."""
# ruff: noqa: RUF001

import re

from couldfail.results.console.lines import total, untimed
from couldfail.results.console.runs import RunCollector

_COUNT = r"[#ℹi] (tests|suites|pass|fail|cancelled|skipped|skip|todo) +(\d+)$"
_POINT = r" *(not )?ok (\d+)(?: -)?(?: (.*))?$"


def tap(lines: list[str]) -> RunCollector:
    of_node = any(line.startswith(("ℹ ", "# Subtest: ", "# duration_ms", "# pass ", "# fail ")) for line in lines)
    return _node(lines) if of_node or any(map(_is_spec_line, lines)) else _plain(lines)


def _is_spec_line(line: str) -> bool:
    """Mocha prints the same tick, with whole milliseconds."""
    return line.endswith("ms)") and line.lstrip().startswith(("✔ ", "✖ ")) and "." in line.rpartition("(")[2]


def _node(lines: list[str]) -> RunCollector:
    runs = RunCollector("node")
    tally: dict[str, int] = {}
    quotes: dict[str, tuple[int, str]] = {}
    recap = False

    def close() -> None:
        if "pass" in tally or "fail" in tally:
            failed = total(tally, "fail", "cancelled")
            word = next((word for word in ("fail", "cancelled") if tally.get(word)), "pass")
            # tape prints no `fail` line when nothing failed.
            whole = "fail" in tally or ("tests" in tally and tally["tests"] <= total(tally, "pass", "skip", "skipped"))
            runs.close(
                *quotes.get(word, next(iter(quotes.values()))),
                tally.get("pass"),
                failed if whole else None,
                total(tally, "skipped", "skip", "todo"),
                red=bool(failed) or (runs.red and not whole),
                complete=whole,
                groups=None if failed else tally.get("suites") or None,
            )
        tally.clear()
        quotes.clear()

    for at, line in enumerate(lines):
        body = line.lstrip()
        if line[1:2] == " " and (found := re.match(_COUNT, line)):
            if found[1] in tally:
                close()
            tally[found[1]], quotes[found[1]], recap = int(found[2]), (at, line), False
            continue
        close()
        if body == "✖ failing tests:":
            recap = runs.just_failed
        elif _is_spec_line(line):
            if body[0] == "✖" and recap:
                runs.amend(untimed(body[2:]))
            else:
                (runs.saw if body[0] == "✔" else runs.fail)(at, line, untimed(body[2:]))
        elif body.startswith(("ok ", "not ok ")):
            _point(runs, at, line)
    close()
    return runs.cut()


def _point(runs: RunCollector, at: int, line: str) -> str:
    found = re.match(_POINT, line)
    if found is None:
        return ""
    name, _, directive = f" {found[3] or ''}".partition(" # ")
    name = untimed(name).removesuffix(" in") or found[2]
    if directive.lower().startswith(("skip", "todo")):
        runs.saw(at, line)
        return "skipped"
    (runs.fail if found[1] else runs.saw)(at, line, name)
    return "failed" if found[1] else "passed"


def _plain(lines: list[str]) -> RunCollector:
    runs = RunCollector("tap")
    planned: int | None = None
    outcomes: list[str] = []
    for at, line in enumerate(lines):
        if line.startswith("1..") and line[3:].partition(" ")[0].isdecimal():
            if planned is not None:
                runs.cut()
                outcomes = []
            planned = int(line[3:].partition(" ")[0])
        elif line.startswith(("ok ", "not ok ")) and (outcome := _point(runs, at, line)):
            outcomes.append(outcome)
        elif line.startswith("Bail out!"):
            runs.fail(at, line)
        elif line.startswith("Result: ") and (found := re.match(r"Files=\d+, Tests=(\d+)", lines[at - 1])):
            red = line != "Result: PASS" and line != "Result: NOTESTS"
            runs.close(at, line, None if red else int(found[1]), red=red)
        if planned == len(outcomes):
            passed, failed, skipped = map(outcomes.count, ("passed", "failed", "skipped"))
            runs.close(*(runs.first_red or (at, line)), passed, failed, skipped)
            planned, outcomes = None, []
    return runs.cut()
