"""Comments that suppress a finding. One counts only with a reason."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from couldfail.checks.lint_rules import BAD_SUPPRESSION, RULES
from couldfail.core.contract_text import nearest
from couldfail.core.report import Finding
from couldfail.syntax.source import Source, find_kinds, first_line, last_line

_DIRECTIVE = re.compile(
    r"(?:#|//|/\*)[\s/*!]*couldfail(?:[ -]lint)?\s*[:\s-]\s*(?:ignore|allow|disable|suppress|waive)"
    r"(?:-(?:next-)?line)?(?![\w-])(?P<rest>.*)",
    re.I | re.S,
)
_LISTED = re.compile(r"\s*(?:\[(?P<square>[^\]]*)\]|\((?P<round>[^)]*)\)|=\s*(?P<equals>[\w-]+(?:\s*,\s*[\w-]+)*))")
_BARE = re.compile(r"[\s:]*(\w+(?:[-_]\w+)+(?:\s*,\s*\w+(?:[-_]\w+)+)*)")
_OTHER_TOOLS = re.compile(r"(#|//)\s*(noqa|type:|pylint:|nosec|pragma:|nolint|eslint-).*")


class Suppression(NamedTuple):
    rules: frozenset[str]
    """Empty for every rule."""
    reason: str


def suppressions_in(source: Source) -> tuple[dict[int, list[Suppression]], list[Finding]]:
    """Those that count, by the line that they cover, and a finding for each that does not."""
    covered: dict[int, list[Suppression]] = {}
    faults = []
    for first, line, rest in _directives(source):
        suppression = _parsed(rest)
        if unknown := sorted(suppression.rules - RULES.keys()):
            message = f"there is no rule {unknown[0]!r}; did you mean {nearest(unknown[0], RULES)!r}?"
            faults.append(BAD_SUPPRESSION.at(source.path, first, message))
        elif not re.search(r"[^\W\d_]", suppression.reason):
            faults.append(BAD_SUPPRESSION.at(source.path, first, "this suppression has no reason, so it does nothing"))
        else:
            for each in {first, line}:
                covered.setdefault(each, []).append(suppression)
    return covered, faults


def _directives(source: Source) -> Iterator[tuple[int, int, str]]:
    """Each one's line, the line of code that it is for, and its text after the verb."""
    if "couldfail" not in source.text.lower():
        return
    lines = source.text.split("\n")
    for comment in find_kinds(source, source.syntax.comments):
        if found := _DIRECTIVE.search(comment.text()):
            first = line = first_line(comment)
            if lines[first - 1].strip() == comment.text().partition("\n")[0].strip():
                # Rust's line comments end on the next line.
                line = min(last_line(comment), first + comment.text().rstrip().count("\n")) + 1
                while line < len(lines) and lines[line - 1].lstrip().startswith(("# ", "//")):
                    line += 1
            yield first, line, found["rest"].rstrip().removesuffix("*/")


def _parsed(rest: str) -> Suppression:
    names, reason = "", rest
    if listed := _LISTED.match(rest):
        names, reason = listed["square"] or listed["round"] or listed["equals"] or "", rest[listed.end() :]
        if inner := re.search(r",?\s*reason\s*[=:](.*)", names):
            names, reason = names[: inner.start()], inner[1]
    elif (bare := _BARE.match(rest)) and _is_meant_as_rule(bare[1], rest[bare.end() :]):
        names, reason = bare[1], rest[bare.end() :]
    reason = re.sub(r"(?i)^[\s:,;#/\u2013\u2014-]*(reason\b\s*[=:]?)?", "", _OTHER_TOOLS.sub("", reason))
    rules = frozenset(re.findall(r"[\w-]+", names.lower().replace("_", "-"))) - {"all"}
    return Suppression(rules, " ".join(reason.split()).strip("\"' "))


def _is_meant_as_rule(names: str, after: str) -> bool:
    """`ignore best-effort cache` starts with a reason, and `ignore discarded-eror -- …` with a slip."""
    first = names.partition(",")[0].strip().lower().replace("_", "-")
    return first in RULES or not after.strip() or after.lstrip().startswith(("--", ":"))
