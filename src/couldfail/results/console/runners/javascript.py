"""Mocha, Bun, Deno, AVA, Playwright and Cypress."""
# ruff: noqa: RUF001

import re

from couldfail.results.console.lines import counts, total, untimed
from couldfail.results.console.runs import RunCollector


def _counts_from(lines: list[str], at: int, pattern: str) -> dict[str, tuple[int, str]]:
    """The counts on consecutive lines, each with its line. The pattern gives a count, then a word."""
    found = {}
    for line in lines[at : at + 8]:
        if not (count := re.match(pattern, line)) or count[2] in found:
            break
        found[count[2]] = int(count[1]), line
    return found


def mocha(lines: list[str]) -> RunCollector:
    runs = RunCollector("mocha")
    marked: tuple[int, str] | None = None
    counted_until = 0
    for at, line in enumerate(lines):
        body = line.lstrip()
        if body.startswith("Error: No test files found"):
            runs.refuse(at, line)
        elif not body[:1].isdecimal() or at < counted_until:
            if body.startswith(("✔ ", "✓ ")) and body != line:
                runs.passes[untimed(body[2:])] = None
        elif found := _counts_from(lines, at, r" {0,2}(\d+) (passing|pending|failing)(?: \(\w+\))?$"):
            counted_until = at + len(found)
            passed, failed, skipped = (found.get(word, (0, ""))[0] for word in ("passing", "failing", "pending"))
            quote = found["failing"][1] if failed else line
            if marked and not failed and not any(lines[counted_until : counted_until + 2]):
                runs.close(*marked, passed, red=True, complete=False)  # `head` cut off the count of failures.
            elif "passing" in found:
                runs.close(at, quote, passed, failed, skipped)
            elif failed:
                runs.close(at, quote, None, failed, complete=False)
            marked = None
        elif line.startswith("    1) "):
            marked = at, line
        elif runs.just_failed and re.match(r"  \d+\) ", line):
            title = [body.partition(") ")[2]]
            for following in lines[at + 1 : at + 10]:
                if title[-1].endswith(":") or not following:
                    break
                title.append(following.strip())
            runs.amend(" ".join(title).removesuffix(":"))
    return runs


def bun(lines: list[str]) -> RunCollector:
    runs = RunCollector("bun")
    counted_until = 0
    for at, line in enumerate(lines):
        if line.startswith("bun test v"):
            runs.cut().begin_log(at)
        elif line.startswith(("(pass) ", "(fail) ")):
            (runs.saw if line[1] == "p" else runs.fail)(at, line, untimed(line[7:]))
        elif line.endswith((" pass", " fail")) and at >= counted_until:
            found = _counts_from(lines, at, r" +(\d+) (pass|fail|skip|todo|errors?|filtered(?= out)|expect(?=\(\)))\b")
            if "fail" in found:
                counted_until = at + len(found)
                tally = {word: count for word, (count, _) in found.items()}
                failed = max(tally["fail"], total(tally, "error", "errors"))
                runs.close(
                    at,
                    found["fail"][1] if tally["fail"] else line,
                    tally.get("pass"),
                    failed,
                    total(tally, "skip", "todo"),
                    deselected=total(tally, "filtered"),
                    other_counts=(total(tally, "expect"),),
                )
    return runs.cut()


def deno(lines: list[str]) -> RunCollector:
    runs = RunCollector("deno")
    for at, line in enumerate(lines):
        if line.startswith(("ok | ", "FAILED | ")) and "passed" in (found := counts(line)):
            steps = re.search(r"passed \((\d+) step", line)
            runs.close(
                at,
                line,
                found["passed"],
                total(found, "failed"),
                total(found, "ignored"),
                red=line[0] == "F",
                deselected=total(found, "filtered"),
                other_counts=(int(steps[1]),) if steps else (),
            )
        elif line.endswith("s)") and " ... " in line:
            name, _, outcome = line.rpartition(" ... ")
            if outcome.startswith(("ok (", "FAILED (")):
                (runs.saw if outcome[0] == "o" else runs.fail)(at, line, name.strip())
        elif line == "error: No test modules found":
            runs.close(at, line, 0, 0)
    return runs.cut()


def ava(lines: list[str]) -> RunCollector:
    runs = RunCollector("ava")
    counted_until = 0
    ruled = False
    for at, line in enumerate(lines):
        if line.startswith("  ✘ [fail]: "):
            runs.fail(at, line, line[12:].partition(" Test failed via")[0].partition(" Error thrown in test")[0])
        elif line == "  ─":
            ruled = True
        elif (ruled or runs.under_way) and at >= counted_until:
            pattern = r"  (\d+) (?:tests? |hooks? )?(passed|failed|skipped|todo|known|uncaught|unhandled)\b"
            if found := _counts_from(lines, at, pattern):
                counted_until, ruled = at + len(found), False
                tally = {word: count for word, (count, _) in found.items()}
                failed = total(tally, "failed", "uncaught", "unhandled")
                # AVA leaves out the count of passes when a test failed.
                passed = tally.get("passed", None if failed else 0)
                runs.close(at, line, passed, failed, total(tally, "skipped", "todo", "known"))
    return runs.cut()


def playwright(lines: list[str]) -> RunCollector:
    runs = RunCollector("playwright")
    tally: dict[str, int] = {}
    deciding = 0, ""
    heading = ""
    unheaded = False

    def close() -> None:
        if tally:
            passed, skipped = total(tally, "passed", "flaky"), total(tally, "skipped", "did not run")
            failed, whole = total(tally, "failed", "error", "errors"), "interrupted" not in tally and not unheaded
            runs.close(*deciding, passed, failed, skipped, complete=whole, other_counts=(total(tally, "passed"),))
            tally.clear()

    for at, line in enumerate(lines):
        if line.startswith("Running ") and " using " in line and " worker" in line:
            close()
            runs.cut().saw(at, line)
            heading, unheaded = "", False
        elif found := re.match(r"  (\d+) (passed|failed|flaky|skipped|interrupted|did not run|errors?(?= w))\b", line):
            heading = found[2]
            listed = " › " in "".join(lines[at + 1 : at + 2])
            if heading in tally:
                close()
            if runs.under_way or tally or listed or re.search(r"passed \([\d.]+m?s?\)$", line):
                if "failed" not in tally:
                    deciding = at, line
                tally[heading] = int(found[1])
                unheaded |= at == 0 and heading == "passed"  # Failures are counted above this line.
        elif " › " in line and (found := re.match(r" +([✓✘] +\d+ )?((?:\[.*?\] › )?\S+):\d+:\d+( › [^─]*)", line)):
            name = untimed(found[2] + found[3])
            if found[1] and found[1][0] == "✓":
                runs.saw(at, line, name)
            elif found[1] or heading == "failed":
                runs.fail(at, line, name.partition(" (retry #")[0])
            elif not heading and not runs.under_way:
                unheaded = True  # `tail` cut off whether the listed tests failed or were flaky.
        elif line == "Error: No tests found":
            runs.close(at, line, 0, 0)
    close()
    return runs.cut()


def cypress(lines: list[str]) -> RunCollector:
    runs = RunCollector("cypress")
    # After the time come the columns: tests, passing, failing, pending, skipped.
    row = r"[ │]*([✔✖]) +(All specs passed!|\d+ of \d+ failed \(\d+%\)|\S+) +[\d:ms]+((?: +[\d-]+){5})"
    for at, line in enumerate(lines):
        if ("✔" in line or "✖" in line) and (found := re.match(row, line)):
            if " " not in found[2]:
                (runs.saw if found[1] == "✔" else runs.fail)(at, line, found[2])
                continue
            _, passed, failed, pending, skipped = (int(cell) if cell.isdecimal() else 0 for cell in found[3].split())
            runs.close(at, line, passed, failed, pending + skipped, red=found[1] == "✖")
    return runs.cut()
