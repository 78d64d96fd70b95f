"""What one run of an eval scored, from what it printed."""

import json
import math
import re
from enum import StrEnum

from msgspec import Struct

from couldfail.core.text import one_line
from couldfail.results.console.crashes import read_crash
from couldfail.results.console.tallies import read_tallies

_NUMBER = r"[-+]?(?:(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)"
_SHARE = r"(?P<part>\d+(?:\.\d+)?) ?(?:/|of|out of) ?(?P<whole>\d+(?:\.\d+)?)"
_VALUE = rf"(?:{_SHARE}|(?P<number>{_NUMBER}) ?(?P<percent>%)?)"
_SCORE = re.compile(
    rf"\W*(?:(?:final|eval|total|mean|average|overall)[ _])?score\b[\"'*]*(?: is)?\s*[:=]?[\s*]*"
    rf"(?:{_VALUE}(?![\w/]|\.\d)|(?:none|null|n/a|undefined)?$)",
    re.I,
)
_LAST_LINE = re.compile(rf"(?:(?P<label>[^\W\d][\w @-]{{0,40}}?)\s*[:=]\s*)?{_VALUE}\.?(?: \(.*\))?", re.I)
_SHARE_IN_WORDS = re.compile(rf"(?<![\w/.\[]){_SHARE}(?![\w/]|\.\d)", re.I)
_KEYS = ("score", "accuracy", "pass_rate", "success_rate", "f1", "reward", "result", "value")
_NO_MEASURE = re.compile(r"time|elapsed|duration|took|second|seed|\b(pid|port|exit|code|status|id|line)\b", re.I)
_EXCEPTION = re.compile(r"\w(Error|Exception|Exit)$")
_BAD_THING = re.compile(r"loss|error|fail|wrong|mistake|violation|regression|cost|latency|token", re.I)
_OUTCOME = r"(?:final |overall |eval )?(?:result|verdict|status|outcome|eval|success|pass|passed|correct|ok)"
_SAYS_FAILED = re.compile(
    rf"\W*(?:{_OUTCOME}\W+)?(?:fail|failed|failure|false|incorrect|wrong|rejected|not ok)\W*", re.I
)
_AROUND = 2000
"""Lines kept of each stream."""


class Measure(StrEnum):
    SCORE = "score"
    SHARE = "share"
    TESTS = "tests"
    EXIT = "exit"


class EvalResult(Struct, frozen=True):
    measure: Measure
    value: float
    code: int
    failed_tests: int = 0
    says_failed: bool = False
    """It exits 0 whatever happens, and ends in a word such as FAIL."""
    around: tuple[str, ...] = ()
    """Its other lines, where the result may have been looked for in the wrong one."""

    @property
    def failed(self) -> bool:
        return bool(self.code) or self.says_failed


def result_of(stdout: str, stderr: str, code: int, *, lower_is_better: bool) -> EvalResult | str:
    """Or why there is none, reading on from "it"."""
    lines, complaints = _lines(stdout), _lines(stderr)
    last = lines[-1] if lines else ""
    for line in (*reversed(lines), *reversed(complaints)):
        if found := _SCORE.match(line):
            return _matched(found, code)
        if "score" in (fields := _fields(line)):
            return _field("score", fields, code, lower_is_better)
    fields = _fields(last) or _closing_object(stdout)
    if key := _key_in(fields):
        return _field(key, fields, code, lower_is_better)
    if code and _SHARE_IN_WORDS.search(last) and read_crash(stderr[-200_000:]):
        last = ""  # "case 3 of 10" tells only how far it got.
    found = _LAST_LINE.fullmatch(last)
    label = (found and found["label"]) or ""
    around = (*lines[-_AROUND:-1], *complaints[-_AROUND:])
    if found and not label:
        return _matched(found, code, around)
    if counted := _tests(f"{stdout[-200_000:]}\n{stderr[-200_000:]}", code):
        return counted
    # In "accuracy: 0.8", "steps: 9", the last line is not the result. A label that repeats is one case's.
    named = [each for each in map(_LAST_LINE.fullmatch, lines) if each and _is_a_measure(each["label"])]
    if len(named) == 1 and not lower_is_better and not (code and read_crash(stderr[-200_000:])):
        return _matched(named[0], code)
    if found and not _NO_MEASURE.search(label) and not _EXCEPTION.search(label):
        return _wrong_way(label, lower_is_better) or _matched(found, code, around)
    if share := _SHARE_IN_WORDS.search(last):
        clause = re.split("[,;(]", last[: share.start()])[-1] + re.split("[,;(]", last[share.end() :])[0]
        return _wrong_way(clause, lower_is_better) or _matched(share, code, around)
    endings = (last, *(f"{key}: {value}" for key, value in fields.items()))
    says_failed = any(map(_SAYS_FAILED.fullmatch, endings))
    return EvalResult(
        Measure.EXIT, float(not (code or says_failed)), code, says_failed=says_failed, around=(*around, last)
    )


def _is_a_measure(label: str | None) -> bool:
    return re.sub("[ -]", "_", label or "").casefold() in ("accuracy", "pass_rate", "success_rate", "f1")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text[-200_000:].lstrip("\ufeff").splitlines() if line.strip()]


def _matched(found: re.Match[str], code: int, around: tuple[str, ...] = ()) -> EvalResult | str:
    if found["whole"]:
        measure, value = Measure.SHARE, float(found["part"]) / (float(found["whole"]) or math.nan)
    else:
        digits = re.sub(r"(?<=[1-9]),(?=\d{3}$)|(?<=\d0),(?=\d{3}$)", "", found["number"] or "nan").replace(",", ".")
        measure, value = Measure.SCORE, float(digits) / (100 if found["percent"] else 1)
    if not math.isfinite(value):
        return f"gives no result: {one_line(found[0], 60)}"
    return EvalResult(measure, value, code, around=around)


def _fields(text: str) -> dict[str, object]:
    """With those of nested objects, where the outer one lacks their names."""
    if not (text.startswith("{") and text.endswith("}")):
        return {}
    try:
        outer = json.loads(text if '"' in text else text.replace("'", '"'))
    except (ValueError, RecursionError):
        return {}
    parts = [*(value for value in outer.values() if isinstance(value, dict)), outer]
    return {key.casefold(): value for part in parts for key, value in part.items() if not isinstance(value, dict)}


def _closing_object(stdout: str) -> dict[str, object]:
    text = "\n" + stdout.strip()
    return _fields(text[text.rfind("\n{") + 1 :])


def _key_in(fields: dict[str, object]) -> str | None:
    numbers = [key for key, value in fields.items() if type(value) in (int, float) and not _NO_MEASURE.search(key)]
    known = (key for key in (*_KEYS, "passed") if key in numbers or (key == "score" and key in fields))
    return next(known, numbers[0] if len(numbers) == 1 else None)


def _field(key: str, fields: dict[str, object], code: int, lower_is_better: bool) -> EvalResult | str:
    text = f"{fields[key]}/{fields['total']}" if key == "passed" and "total" in fields else str(fields[key])
    found = re.fullmatch(_VALUE, text, re.I)
    if found is None:
        return f"gives no result: its {key} is {one_line(json.dumps(fields[key]), 40)}"
    return _wrong_way(key, lower_is_better) or _matched(found, code)


def _wrong_way(label: str, lower_is_better: bool) -> str | None:
    if lower_is_better or not _BAD_THING.search(label):
        return None
    return f"prints {one_line(label, 40)!r}, of which more may be worse: give --lower-is-better, or print `score: N`"


def _tests(output: str, code: int) -> EvalResult | str | None:
    tallies = read_tallies(output)
    if tallies and all(tally.empty and not tally.failed for tally in tallies):
        return f"runs no test: {one_line(tallies[0].quote, 100)}"
    if not any(tally.passed or tally.failed for tally in tallies):
        return None
    passed, failed = sum(tally.passed or 0 for tally in tallies), sum(tally.failed or 0 for tally in tallies)
    return EvalResult(Measure.TESTS, passed, code, failed)
