"""The bare summaries of hand-written harnesses."""

import re

from couldfail.results.console.runs import RunCollector

_NOUN = r"(?:(?:unit |integration |edge |smoke )?(?:tests?|test cases?|cases?|checks?|specs?|assertions?|scenarios?) )"
_LEAD = r"(?:(?:\w+ ){0,2}(?:results?|summary|tests?|total|done|overall|checks?|score) ?[:=-] *)?"
_OUTCOME = r"(?:passed|passing|pass|succeeded|ok|failed|failing|failures?|fail|errors?|errored|skipped|total|tests?)"
_TAIL = r"(?: successfully| in [\d.]+ ?\w+| \([^()]*\)| out of \d+(?: \w+)?)*"
_PART = rf"(?:\d+ {_NOUN}?{_OUTCOME}|{_OUTCOME} ?[:=] *\d++)"
_PASSED = ("passed", "passing", "pass", "succeeded", "ok")


def generic(lines: list[str]) -> RunCollector:
    runs = RunCollector("generic")
    for at, line in _summaries(lines):
        text = re.sub(r"^[^\w\"'#/`>+]+|[^\w)\"';,:`]+$", "", line.lower())
        text = re.sub(r"[^\x00-\x7f]+ ?", "", text)
        if found := re.fullmatch(
            rf"{_LEAD}(\d+) ?(?:/|of|out of) ?(\d+) {_NOUN}?(passed|passing|ok|failed){_TAIL}", text
        ):
            _ratio(runs, at, line, int(found[1]), int(found[2]), found[3] == "failed")
        elif found := re.fullmatch(
            rf"{_LEAD}{_NOUN}?(passed|failed):? (\d+) ?(?:/|of|out of) ?(\d+)(?: \w+)?{_TAIL}", text
        ):
            _ratio(runs, at, line, int(found[2]), int(found[3]), found[1] == "failed")
        elif found := re.fullmatch(rf"{_LEAD}((?:{_PART}(?:[,;|/ ]+(?:and )?)?)+){_TAIL}", text):
            _counted(runs, at, line, found[1])
        elif found := re.fullmatch(rf"{_LEAD}all (\d+ )?(?:[\w-]+ ){{0,3}}?{_NOUN}?(?:have )?pass(?:ed)?{_TAIL}", text):
            repeats = bool(runs.found) and not runs.found[-1][1].red and at - runs.found[-1][0] <= 4
            if not repeats and line != "All checks passed!":  # Those exact words are a linter's.
                runs.close(at, line, int(found[1]) if found[1] else None, 0)
        elif re.fullmatch(rf"{_LEAD}(?:some |one or more )?{_NOUN}failed", text) and not runs.just_failed:
            runs.close(at, line, red=True)
    return runs


def _summaries(lines: list[str]) -> list[tuple[int, str]]:
    """Lines that may be summaries. `Passed: 3` above `Failed: 1` is one."""
    found: list[tuple[int, str]] = []
    joining = False
    for at, line in enumerate(lines):
        lower = line.lower()
        # Deeper lines are source code or a test's own log.
        if (
            len(line) > 160
            or line.startswith(("    ", "\t"))
            or not ("pass" in lower or "fail" in lower or "succ" in lower)
        ):
            joining = False
            continue
        single = re.fullmatch(r"\W*(?:tests )?((?:passed|failed): *\d+)", lower)
        if single and joining and len(found[-1][1]) < 40:
            found[-1] = at, f"{found[-1][1]}, {single[1]}"
        else:
            found.append((at, single[1] if single and "tests" in lower else line))
        joining = single is not None
    return found


def _ratio(runs: RunCollector, at: int, line: str, part: int, whole: int, of_failures: bool) -> None:
    if part <= whole:
        passed = whole - part if of_failures else part
        runs.close(at, line, passed, whole - passed)


def _counted(runs: RunCollector, at: int, line: str, text: str) -> None:
    passed: int | None = None
    failed = skipped = whole = 0
    for before, word, label, after in re.findall(rf"(\d+) {_NOUN}?({_OUTCOME})\b|({_OUTCOME}) ?[:=] *(\d+)", text):
        count, word = int(before or after), word or label
        if word in _PASSED:
            passed = count
        elif word.startswith(("fail", "error")):
            failed += count
        elif word == "skipped":
            skipped = count
        else:
            whole = count
    if passed is None and whole:
        passed = max(0, whole - failed - skipped)
    # `FAILED: 12` alone may be a script's message about the value 12.
    if passed is not None or (failed and text[0].isdecimal()):
        runs.close(at, line, passed, failed, skipped)
