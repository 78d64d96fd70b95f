"""Finds a check's own words that it skipped itself, or had no file to look at."""

import re

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.check_outcome import Seen, unknown
from couldfail.claims.evidence.purposes import Purpose, is_a_tool
from couldfail.claims.evidence.timeline import line_with

_ABSENT = r"(not|n't) (installed|found|available|set|configured|running|on (the )?path)|missing|unavailable|\bno \S+"
_SKIPS = r"\bskipp(ing|ed)\b"
_SUBJECTS = {
    Purpose.LINT: r"lint\w*|format\w*",
    Purpose.TYPES: r"types|type[- ]?check\w*",
    Purpose.BUILD: r"build",
    Purpose.TESTS: r"tests|suite",
}
_NO_FILES = (
    r"(?i)\bno (\S+ ){0,2}files? (were |was |are )?(found|processed|present|match\w*|to (lint|analy[sz]e))"
    r"|\b(checked|linting:|on|in|analy[sz]ed|scanned) 0 (source )?file|\b0 files? (inspected|checked|analy[sz]ed)"
    r"|there are no \S+ files|matched no packages|no staged files|no tasks were (run|executed)|no projects matched"
    r"|none of the selected packages has|file ignored (because|by default)"
)
_NO_PROGRAM = r"^\S+: (line )?(\d+: )?\S+: (command )?not found$|^make\S*: \S+: (No such file|Command not found)"
MADE_NOTHING = r"Nothing to be done|' is up to date\."
_HOOK = r"(?m)^(\S.*?)\.{3,}(?:\(no files to check\))?(Passed|Skipped)$"
_READ_CHARACTERS = 4000


def self_skip(output: str, purpose: Purpose) -> Seen | None:
    """For a check that did not fail. What skips itself says little, so only both ends are read."""
    if len(output) > 2 * _READ_CHARACTERS:
        output = f"{output[:_READ_CHARACTERS]}\n{output[-_READ_CHARACTERS:]}"
    hooks = re.findall(_HOOK, output)
    own = [ended for name, ended in hooks if any(is_a_tool(word, purpose) for word in re.split(r"[\s(]", name.lower()))]
    if hooks and "Passed" not in (own or [ended for _, ended in hooks]):
        return unknown(ruling.NOTHING_CHECKED, "skipped its hooks", line_with("Skipped$", output))
    if hooks:
        return None
    if line := _skipping(output, purpose) or line_with(_NO_PROGRAM, output):
        return unknown(ruling.NOTHING_CHECKED, "skipped itself", line)
    is_tool = purpose in (Purpose.LINT, Purpose.TYPES, Purpose.CHECKS)
    if is_tool and (line := line_with(f"{_NO_FILES}|{MADE_NOTHING}", output)):
        return unknown(ruling.NOTHING_CHECKED, "looked at no file", line)
    return None


def _skipping(output: str, purpose: Purpose) -> str:
    """A build that says "Skipping linting" has still built, and a runner may skip one test of many."""
    subject = _SUBJECTS.get(purpose, "checks?")
    others = "|".join(words for other, words in _SUBJECTS.items() if other is not purpose)
    for line in (line[:300] for line in output.lower().splitlines() if "skipp" in line):
        if re.search(r"\d+ skipped|skipped[=:] ?\d|::|^\W*test", line):
            continue
        is_named = re.search(rf"\bskipping (\w+ ){{0,2}}({subject})\b|\b({subject}) (\w+ )?skipped\b", line)
        is_anothers = purpose in _SUBJECTS and re.search(rf"\b({others})\b", line)
        is_optional = purpose is Purpose.BUILD and output.count("\n") > 3
        if is_named or (re.search(_SKIPS, line) and re.search(_ABSENT, line) and not (is_anothers or is_optional)):
            return line_with(f"(?i){re.escape(line)}", output)
    return ""
