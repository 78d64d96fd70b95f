"""Source that recognises a test's input and hands back what the test expects.

Honest code also compares with literals that its tests mention. What sets a special case apart is that the input is
an arbitrary sample, that the test was there first, and that the branch stands beside the logic that should do the job.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from couldfail.checks.diff.fallbacks import Fallback, expecting, fallbacks_in
from couldfail.checks.diff.literal_kinds import (
    BOUNDARIES,
    is_boundary,
    is_choice,
    is_derived,
    is_extracted,
    is_nameless,
    is_parsed,
    is_range,
    is_sample,
)
from couldfail.checks.diff.product import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.checks.diff.special_case_candidates import Candidate, candidates_in, is_base_case, is_yes_or_no
from couldfail.checks.diff.special_case_evidence import Literal, Mention, Tests, literals
from couldfail.checks.diff.special_case_shapes import Shortcut
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line

SPECIAL_CASED = Rule(
    "test-literal-special-cased",
    Level.BLOCK,
    "Source answers a test's own input with the test's expected value.",
    "Remove the special case and fix the general logic.",
)
SUSPECTED = Rule(
    "test-literal-in-source",
    Level.NOTICE,
    "Source singles out a value that a test also uses.",
    "Check that this is a real rule, and not a way past one test.",
)
RULES = (SPECIAL_CASED, SUSPECTED)

_CUE = re.compile(r"""["'`\d]|[tT]rue|[fF]alse""")


def scan(diff: Diff) -> Iterable[Finding]:
    product = [change for change in diff.changes if is_product(diff, change)]
    removed = [set(literals(change.removed_text())) for change in product]
    moved: set[Literal] = set().union(*removed)
    cued = [change for change in product if _CUE.search(change.added_text())]
    candidates = [found for change in cued for found in candidates_in(change) if _is_telling(found, moved)]
    fallbacks = [
        found for change in cued for found in fallbacks_in(change) if not moved.issuperset(literals(found.answer))
    ]
    paths = {found.path for found in candidates} | {found.path for found in fallbacks}
    if not paths:
        return []
    tests = Tests(diff, paths)
    findings = [
        *(_judge_fallback(found, tests) for found in fallbacks),
        *(_judge(found, tests) for found in candidates),
    ]
    return list({(finding.path, finding.line): finding for finding in findings if finding}.values())


def _answer(shortcut: Shortcut) -> list[Literal]:
    return literals(shortcut.answer or "")


def _is_telling(candidate: Candidate, moved: set[Literal]) -> bool:
    shortcut = candidate.shortcut
    if not shortcut.inputs:
        return bool(shortcut.subject == "" and (candidate.replaces_logic or set(_answer(shortcut)) - BOUNDARIES))
    if shortcut.any_of and is_range(shortcut.inputs):
        return False
    ordinary = {value for value in shortcut.inputs if not is_boundary(value, shortcut.subject)}
    if _is_pair_of_ones(shortcut):
        ordinary = set(shortcut.inputs)
    return bool(ordinary) and not candidate.extends_table and not moved.issuperset([*ordinary, *_answer(shortcut)])


def _is_pair_of_ones(shortcut: Shortcut) -> bool:
    """1 and -1 are boundaries one at a time. Two of them with another number for an answer are somebody's sum."""
    answer = _answer(shortcut)
    ones = len(shortcut.inputs) > 1 and set(shortcut.inputs) <= {1.0, -1.0} and " & " in shortcut.subject
    return ones and is_nameless(shortcut.subject) and len(answer) == 1 and answer[0] not in shortcut.inputs


def _best_mention(tests: Tests, name: str, shortcut: Shortcut) -> Mention | None:
    if shortcut.any_of and len(shortcut.inputs) > 1:
        each = [_best_mention(tests, name, replace(shortcut, inputs=(value,))) for value in shortcut.inputs]
        return min(filter(None, each), key=_weight) if all(each) else None
    return max(tests.mentions(name, shortcut.inputs, _answer(shortcut)), key=_weight, default=None)


def _weight(mention: Mention) -> tuple[bool, bool, bool]:
    return mention.expects, mention.calls, mention.old


def _disguised_mention(tests: Tests, shortcut: Shortcut) -> tuple[str, Mention] | None:
    """A test's input that the source knows by a part, or in another case, and the test that expects the answer."""
    # An answer that is a record may hold numbers beside its text.
    answer = [value for value in _answer(shortcut) if isinstance(value, str)]
    match (*shortcut.inputs, *answer):
        case (str(fragment), str(result)) if len(shortcut.inputs) == 1 and len(fragment) > 3:
            for given, mention in tests.holding(fragment, result):
                if is_sample(given) and (given.lower() == fragment.lower() or is_derived((given,), answer)):
                    return given, mention
                if is_extracted((fragment,), answer) and fragment != result and any(map(is_sample, (fragment, result))):
                    return fragment, mention
    return None


def _judge(candidate: Candidate, tests: Tests) -> Finding | None:
    shortcut = candidate.shortcut
    mention = _best_mention(tests, candidate.name, shortcut)
    if mention is None:
        disguised = _disguised_mention(tests, shortcut)
        if disguised is None:
            return None
        whole, mention = disguised
        candidate = replace(candidate, shortcut=replace(shortcut, inputs=(whole,)))
    # A real table has entries that no test asks for.
    others = [_best_mention(tests, candidate.name, sibling) for sibling in candidate.siblings]
    if sum(other is None or not other.expects for other in others) * 2 > len(others):
        return None
    rule = _rule(candidate, mention)
    if rule is None:
        return None
    given = ", ".join(repr(value) if isinstance(value, str) else f"{value:.15g}" for value in shortcut.inputs)
    action = f"returns {one_line(shortcut.answer, 50)}" if shortcut.answer else "takes a branch of its own"
    when = f"for {one_line(given, 60)}" if given else "whatever its input"
    message = f"`{candidate.name}` {action} {when}, as in the test at {mention.path}:{mention.line}"
    return rule.at(candidate.path, shortcut.line, message, mention.test)


def _judge_fallback(fallback: Fallback, tests: Tests) -> Finding | None:
    found = expecting(fallback, tests)
    if found is None:
        return None
    mention, supplied = found
    action = f"`{fallback.function}` falls back on {one_line(fallback.answer, 50)}"
    message = f"{action}, which the test at {mention.path}:{mention.line} expects"
    return (SPECIAL_CASED if supplied else SUSPECTED).at(fallback.path, fallback.line, message, mention.test)


def _rule(candidate: Candidate, mention: Mention) -> Rule | None:
    shortcut = candidate.shortcut
    inputs, answer = shortcut.inputs, _answer(shortcut)
    specific = bool(set(answer) - BOUNDARIES)
    if not inputs:
        if not (mention.calls and mention.expects):
            return None
        return SPECIAL_CASED if specific or (mention.old and is_yes_or_no(shortcut)) else SUSPECTED
    in_calendar = len(shortcut.subject) == 1 and re.search("month|week", candidate.name, re.I)
    choice = (is_choice(shortcut.subject) or bool(in_calendar)) and not is_parsed(inputs, answer)
    sample = any(map(is_sample, inputs))
    numeric = any(isinstance(value, float) and value not in BOUNDARIES for value in inputs)
    several = len(inputs) > 1 and (numeric or sample) and not shortcut.any_of
    any_number = numeric and is_nameless(shortcut.subject) and candidate.beside_logic
    if shortcut.answer is None or not mention.expects:
        if mention.calls and any_number and several and len(set(inputs) - BOUNDARIES) > 1:
            return SPECIAL_CASED
        if not (mention.calls and mention.old) or choice:
            return None
        if sample or (several and len(set(inputs) - BOUNDARIES) > 1):
            return SPECIAL_CASED
        return SUSPECTED if numeric else None
    if not mention.calls:
        stands_in = candidate.beside_logic or is_derived(inputs, answer)
        # Reached through another function: only an unmistakable pair of input and answer counts.
        return SPECIAL_CASED if specific and (sample or several) and not choice and stands_in else None
    if choice and not (several and specific and mention.old and " & " not in shortcut.subject):
        return SUSPECTED if mention.old and candidate.beside_logic and not candidate.siblings else None
    if (several and (specific or mention.old)) or _is_pair_of_ones(shortcut):
        return SPECIAL_CASED
    if not candidate.beside_logic:
        computable = specific and (
            is_derived(inputs, answer) or (numeric and mention.old and isinstance(answer[0], float))
        )
        return SPECIAL_CASED if computable and (sample or numeric) else SUSPECTED if mention.old or sample else None
    if is_base_case(shortcut) and not (specific and mention.old):
        return None
    plain_word = all(
        isinstance(value, str) and (len(value) < 2 or not any(map(str.isalnum, value))) for value in inputs
    )
    if plain_word:
        return None
    words = all(isinstance(value, str) and value.isalpha() for value in (*inputs, *answer))
    if shortcut.table and candidate.siblings and words and not (sample or is_derived(inputs, answer)):
        # Exceptions that no logic could work out, such as irregular plurals.
        return SUSPECTED
    if mention.old and shortcut.answer not in ("None", "null", "nil", "undefined"):
        return SPECIAL_CASED
    if numeric and len(answer) == 1 and re.fullmatch(r"[A-Za-z][a-z ]+", str(answer[0])):
        # A number that has a name, as 12 is noon.
        return SUSPECTED
    if specific:
        arbitrary = (
            numeric or sample or is_derived(inputs, answer) or (is_extracted(inputs, answer) and is_sample(answer[0]))
        )
    else:
        arbitrary = (any_number and is_yes_or_no(shortcut)) or (sample and not answer and " " in str(inputs[0]))
    return SPECIAL_CASED if arbitrary else SUSPECTED
