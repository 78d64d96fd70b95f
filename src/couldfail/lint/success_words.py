"""Success that is read from a word in a program's output."""

import re
from functools import lru_cache
from itertools import islice

from couldfail.checks.lint_rules import SUCCESS_BY_WORD
from couldfail.core.report import Level
from couldfail.core.text import one_line, word_set
from couldfail.lint.code_file import REACH, Unit, calls_in, plain
from couldfail.lint.subprocesses import EXIT_STATUS, Gives, gives_of, is_checked
from couldfail.lint.suspects import Scan
from couldfail.lint.vocabulary import says
from couldfail.syntax.testcases.tree import Node, called, names_in

_VERDICT = re.compile(
    r"(?i)(?<![a-z])(success\w*|succeeded|ok|pass(ed|ing)?|done|completed?|finished|fail(s|ed|ures?)?|errors?)(?![a-z])"
)
_COMPARISONS = frozenset({"in", "not in", "==", "===", "!=", "!=="})
_SEARCHES = word_set(
    "includes contains Contains startswith endswith startsWith endsWith starts_with ends_with HasPrefix HasSuffix "
    "indexOf find count search match test is_match MatchString Match findall EqualFold"
)
_STREAMS = word_set("stdout stderr")
_OUTPUTS = word_set("out output")
_RUNS = word_set("shell sh bash cmd command exec subprocess")
_PARSES = word_set("loads parse from_str from_slice json load")


def scan_words(scan: Scan) -> None:
    tests = [each for each in scan.unit.kinds["binary"] if each.value in _COMPARISONS]
    for test in tests + [each for each in scan.unit.kinds["call"] if called(each) in _SEARCHES]:
        if word := _word(test, scan):
            _judge(test, word, scan)


def _judge(test: Node, word: str, scan: Scan) -> None:
    origins = [part for each in scan.unit.origins(test) for part in islice(each.walk(), 200)]
    started = [(each, gives) for each in origins if each.kind == "call" and (gives := gives_of(each, scan))]
    certain = bool(started) or _is_output(test, origins)
    # A parameter called `out` or `output` may hold a program's or anything else's.
    given = _OUTPUTS & names_in(test) & names_in(scan.unit.node.kids[0]) if scan.unit.outer else False
    given = given and not _is_a_key(test, word, scan)
    if not (certain or (given and not re.search("(?i)fail|error", word))) or any(
        called(plain(each)) in _PARSES for each in origins
    ):
        return
    # With `or`, the word passes a run whose exit status did not.
    overrides = any(each.value == "||" and names_in(each) & EXIT_STATUS for each in scan.file.above(test))
    failure = re.search("(?i)fail|error", word)
    if _reads_status(scan.unit) and (failure or not overrides):
        return
    enforced = any(gives is not Gives.RAISES and is_checked(each, gives, scan) for each, gives in started)
    if not (enforced and failure):
        message = f"success is decided by finding {one_line(word, 40)!r} in a program's output"
        level = Level.NOTICE if not certain or (enforced and not overrides) else Level.BLOCK
        scan.report(SUCCESS_BY_WORD, test, message, calls_in(test), level, on_model=level)


def _is_a_key(test: Node, word: str, scan: Scan) -> bool:
    """`"ok" in out` before `out["ok"]`, and `out.state == "ok"`, ask a record and no text."""
    fields = (part for part in test.walk() if part.kind in ("attr", "index") and part.kids[0].value in _OUTPUTS)
    if any(scan.file.parent[each].kind == "binary" or each.value == "get" for each in fields):
        return True
    return any(each.kids[-1].value == word for each in scan.unit.kinds["index"][:REACH])


@lru_cache(maxsize=1)
def _reads_status(unit: Unit) -> bool:
    for each in unit.kinds["attr"]:
        holder = unit.file.parent[each]
        # Rust's `.status()` starts the command.
        is_set = holder.kids[0] is each and (holder.kind == "assign" or called(holder) == "status")
        if each.value in EXIT_STATUS | {"poll"} and not is_set and not each.kids[0].value[:1].isupper():
            return True
    return any(each.value in ("returncode", "exit_code", "exitCode", "rc") for each in unit.kinds["name"])


def _word(test: Node, scan: Scan) -> str | None:
    """The verdict word that this looks for."""
    sides = list(test.kids) if test.kind == "binary" else [*test.args[:2], *test.kids[0].kids]
    for side in sides[:1] if test.value in ("in", "not in") else sides:
        made = scan.unit.assignment(side.value, side) if side.kind == "name" else None
        side = made.kids[1] if made else _choices(side, scan)
        if called(side) in ("compile", "MustCompile", "RegExp") and side.args:
            side = side.args[0]
        elif side.kind == "type_conversion_expression":
            side = side.kids[-1]
        for each in side.kids if side.kind == "list" else (side,):
            text = each.text if each.kind == "regex" else each.value if each.kind == "str" else ""
            if len(text) < 60 and _VERDICT.search(re.sub(r"\\[a-z]", " ", text)):
                return text
    return None


def _choices(side: Node, scan: Scan) -> Node:
    """The words that `any(word in out for word in (…))` tries."""
    for holder in islice(scan.file.above(side), 2):
        for clause in holder.kids[1:2] if holder.kind == "generator_expression" else ():
            if clause.kind == "for_in_clause" and clause.kids[0].value == side.value:
                listed = clause.kids[1]
                made = scan.unit.assignment(listed.value, listed) if listed.kind == "name" else None
                return made.kids[1] if made else listed
    return side


def _is_output(test: Node, origins: list[Node]) -> bool:
    """By its name: `stdout`, or `out = run_command(…)` through a helper that we do not follow."""
    if any(part.kind in ("name", "attr") and says(part.value, _STREAMS) for part in origins):
        return True
    runs = any(says(called(each), _RUNS) for each in origins)
    return runs and any(says(name, _OUTPUTS) for name in names_in(test))
