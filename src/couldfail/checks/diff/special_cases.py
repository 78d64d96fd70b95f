"""Source that recognises a test's input and hands back what the test expects.

Honest code also compares with literals that its tests mention. What sets a special case apart is that the input is
an arbitrary sample, that the test was there first, and that the branch stands beside the logic that should do the job.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ast_grep_py import SgNode

from couldfail.checks.diff.added import blanked, comment_spans, line_at, source_of
from couldfail.checks.diff.fallbacks import Fallback, expecting, fallbacks_in
from couldfail.checks.diff.product_code import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.checks.diff.special_case_literals import (
    BOUNDARIES,
    Literal,
    Mention,
    Tests,
    is_boundary,
    is_choice,
    is_derived,
    is_extracted,
    is_nameless,
    is_parsed,
    is_range,
    is_sample,
    literals,
)
from couldfail.checks.diff.special_case_shapes import Shapes, Shortcut, is_constant
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
from couldfail.core.verdict import Reason
from couldfail.runners.registry import is_replayed
from couldfail.syntax.source import field_text, find_kinds, first_line, last_line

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
SINGLED_OUT = Rule(
    "test-word-singled-out",
    Level.BLOCK,
    "A new branch is for a word that only an old test knew.",
    "Fix the general logic, or have a person accept this word as a real rule.",
    Reason.PARTIAL,
)
RULES = (SPECIAL_CASED, SUSPECTED, SINGLED_OUT)

_CUE = re.compile(r"""["'`\d]|[tT]rue|[fF]alse""")
_LARGEST_FAKE_TABLE = 12
_IN_TEXT = re.compile(
    r"\bif\b((?>.*?[^=!<>]={2,3}).*?)(?:\bthen\b|[{:)]|$)\s*return\b([^;}\n]*)"
    r"|\breturn\b(?>(.*?)\bif\b)(.*==.*)",
    re.M,
)
_ON_WORD = re.compile(r"""\b(?:if|elsif|elseif|unless)[ (]+\$?([\w.]+)(?: *[=!]==? *|\.[eE]quals\()["']([\w-]+)["']""")
_DEFINED_ABOVE = re.compile(
    r"(?:\b(?:def|fun|func|function|fn|sub)\s+(?:self\.)?(\w+)|^\s*(?:[\w<>\[\]*]+ )+(?!if\b)(\w+)\()", re.M
)


@dataclass(frozen=True)
class Candidate:
    path: str
    name: str
    shortcut: Shortcut
    siblings: tuple[Shortcut, ...] = ()
    """Other fixed answers for the same subject."""
    extends_table: bool = False
    beside_logic: bool = True
    """The function works its answer out for other inputs, or did so before."""
    replaces_logic: bool = False


def scan(diff: Diff) -> Iterable[Finding]:
    product = [change for change in diff.changes if is_product(diff, change)]
    removed = [set(literals(change.removed_text())) for change in product]
    moved: set[Literal] = set().union(*removed)
    cued = [change for change in product if _CUE.search(change.added_text())]
    candidates = [found for change in cued for found in _candidates_in(change) if _is_telling(found, moved)]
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
    if rule is not SPECIAL_CASED and (passing := _only_a_test_knew(candidate, tests)):
        rule, mention = SINGLED_OUT, passing
    if rule is None:
        return None
    given = ", ".join(repr(value) if isinstance(value, str) else f"{value:.15g}" for value in shortcut.inputs)
    action = f"returns {one_line(shortcut.answer, 50)}" if shortcut.answer else "takes a branch of its own"
    when = f"for {one_line(given, 60)}" if given else "whatever its input"
    message = f"`{candidate.name}` {action} {when}, as in the test at {mention.path}:{mention.line}"
    return rule.at(candidate.path, shortcut.line, message, mention.test)


def _only_a_test_knew(candidate: Candidate, tests: Tests) -> Mention | None:
    """The old test that passes in the branch's word. It may be a real keyword, so this never contradicts.

    Where calls are replayed, running the code finds such a branch.
    """
    if is_replayed(candidate.path):
        return None
    shortcut = candidate.shortcut
    words = [each for each in shortcut.inputs if isinstance(each, str) and re.search(r"[^\W\d_]{2}", each)]
    # A bare `key` is as often any entry of a store as one of a fixed set.
    if not words or len(words) < len(shortcut.inputs) or is_choice(re.sub(r"^key\b", "", shortcut.subject)):
        return None
    if shortcut.table and candidate.siblings:
        return None
    passing = [tests.passing(candidate.name, word) for word in words if not is_boundary(word, shortcut.subject)]
    return passing[0] if passing and all(passing) and not any(map(tests.product_had, words)) else None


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
        return SPECIAL_CASED if specific or (mention.old and _is_yes_or_no(shortcut)) else SUSPECTED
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
    if _is_base_case(shortcut) and not (specific and mention.old):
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
        arbitrary = (any_number and _is_yes_or_no(shortcut)) or (sample and not answer and " " in str(inputs[0]))
    return SPECIAL_CASED if arbitrary else SUSPECTED


def _candidates_in(change: FileChange) -> Iterator[Candidate]:
    source = source_of(change.path, change.new)
    if source is None:
        yield from _candidates_in_text(change)
        return
    shapes, before = Shapes(source, change.added), _Before(change)
    groups: dict[tuple[SgNode | None, str], list[Shortcut]] = defaultdict(list)

    def is_added(first: int, last: int) -> bool:
        return not change.added.isdisjoint(range(first, last + 1))

    for function in find_kinds(source, shapes.language.functions):
        name = shapes.language.function_name(function)
        if not name or not is_added(first_line(function), last_line(function)):
            continue
        for shortcut in shapes.branches(function):
            # A list of numbers is a table of its own, not one that a branch beside it extends.
            listed = shortcut.any_of and all(isinstance(value, float) for value in shortcut.inputs)
            groups[function, shortcut.subject + " in" * listed + " part" * shortcut.partial].append(shortcut)
        constant = shapes.constant_body(function)
        if constant and is_added(constant.line, constant.last_line):
            takes_input = _takes_input(function)
            is_method = any(map(shapes.language.owner_name, [function, *function.ancestors()]))
            worked = (takes_input or is_method) and before.had_logic(name)
            # A method that returns a constant is how a subclass says what it is.
            if worked or (takes_input and not is_method and not before.had_answer(name)):
                yield Candidate(change.path, name, constant, replaces_logic=worked)
    for table in shapes.tables():
        for shortcut in shapes.entries(table) if is_added(first_line(table), last_line(table)) else ():
            groups[shortcut.function, f"{first_line(table)}"].append(shortcut)
    for (holder, _), group in groups.items():
        added = [shortcut for shortcut in group if is_added(shortcut.line, shortcut.last_line)]
        if holder is None or not added or len(group) > _LARGEST_FAKE_TABLE:
            continue
        if _names_a_range(group):
            continue
        name = shapes.language.function_name(holder) or ""
        ordinary = [shortcut for shortcut in group if not _is_base_case(shortcut)]
        old_values = before.removed if len(ordinary) > 1 else set()
        extends = any(shortcut not in added or old_values.issuperset(shortcut.inputs) for shortcut in ordinary)
        logic = _has_logic(shapes, holder, group[0].table is not None)
        replaces = not logic and before.had_logic(name)
        for shortcut in added:
            recursive = shortcut not in ordinary and holder.text().count(f"{name}(") > 1
            if not recursive:
                siblings = tuple(other for other in ordinary if other is not shortcut)
                yield Candidate(change.path, name, shortcut, siblings, extends, logic or replaces, replaces)


def _names_a_range(group: list[Shortcut]) -> bool:
    """A table with a word for each of a run of numbers."""
    named = all(shortcut.table and re.fullmatch(r"\W[^\W\d]+\W", shortcut.answer or "") for shortcut in group)
    return named and is_range([value for shortcut in group for value in shortcut.inputs])


def _is_base_case(shortcut: Shortcut) -> bool:
    smallest = {2.0, 3.0} if _is_yes_or_no(shortcut) else {2.0}
    return (len(shortcut.inputs) <= 1 or shortcut.any_of) and (BOUNDARIES | smallest).issuperset(shortcut.inputs)


def _is_yes_or_no(shortcut: Shortcut) -> bool:
    return (shortcut.answer or "").lower() in ("true", "false")


def _takes_input(function: SgNode) -> bool:
    parameters = field_text(function, "parameters") or field_text(function, "parameter")
    return bool(re.search(r"[A-Za-z]", re.sub(r"\b(self|cls|mut)\b", "", parameters)))


def _has_logic(shapes: Shapes, function: SgNode, has_table: bool) -> bool:
    body = function.field("body")
    if body is None:
        return False
    values = [node.text() for node in find_kinds(shapes.source, ("return_statement", "return_expression"), body)]
    if shapes.language.statements.tail_returns:
        values += [field_text(arm, "value") for arm in find_kinds(shapes.source, ["match_arm"], body)]
        values += [part.text() for part in body.named_children()[-1:] if not part.text().startswith("match")]
    elif not body.kind().endswith("block"):
        values.append(body.text())
    values = [re.sub(r"^return\b", "", value).strip() for value in values]
    values = [value for value in values if not re.fullmatch(r"(\w+ ===? \d+( or | \|\| |;?$))+", value)]
    if has_table:
        # Taking the entry is not logic, but a worked-out fallback is.
        values = [
            re.sub(r"(\w+|\(?\{.*\}\)?)(\[[^\]]*\]|\.get\w*\(\(?[\w, ]+?\)?(?=[,)]))|^(v|ok|value)$", "", v, flags=re.S)
            for v in values
        ]
    return any(
        value and not is_constant(value) and not shapes.language.statements.throws.match(value) for value in values
    )


class _Before:
    """The base's version of a file, read only if it is asked about."""

    def __init__(self, change: FileChange) -> None:
        self.change = change

    @cached_property
    def removed(self) -> set[Literal]:
        return set(literals(self.change.removed_text()))

    @cached_property
    def _shapes(self) -> Shapes | None:
        source = source_of(self.change.old_path, self.change.old) if self.change.old_path else None
        return Shapes(source, frozenset()) if source else None

    @cached_property
    def functions(self) -> dict[str | None, list[SgNode]]:
        found = defaultdict(list)
        if shapes := self._shapes:
            for node in find_kinds(shapes.source, shapes.language.functions):
                found[shapes.language.function_name(node)].append(node)
        return dict(found)

    def had_answer(self, name: str) -> bool:
        """Whether it was a constant already, as opposed to a stub or missing."""
        bodies = [self._shapes.constant_body(node) for node in self.functions.get(name, ())] if self._shapes else []
        return any(body and not BOUNDARIES.issuperset(literals(body.answer or "")) for body in bodies)

    def had_logic(self, name: str) -> bool:
        shapes, olds = self._shapes, self.functions.get(name)
        return bool(shapes and olds and all(not shapes.constant_body(n) and _has_logic(shapes, n, False) for n in olds))


def _guarded_returns(code: str) -> Iterator[re.Match[str]]:
    """In linear time: where the pattern fails from one keyword, it fails from each later like it on that line."""
    resume = {"if": 0, "return": 0}
    for keyword in re.finditer(r"\b(?:if|return)\b", code):
        if keyword.start() < resume[keyword[0]]:
            continue
        if match := _IN_TEXT.match(code, keyword.start()):
            yield match
            resume = {word: max(place, match.end()) for word, place in resume.items()}
        else:
            resume[keyword[0]] = code.find("\n", keyword.end()) + 1 or len(code)


def _candidates_in_text(change: FileChange) -> Iterator[Candidate]:
    code = blanked(change.new, comment_spans(change.path, change.new))
    groups = defaultdict(list)
    for match in _guarded_returns(code):
        condition, answer = match[1] or match[4], (match[2] or match[3] or "").strip()
        names = _DEFINED_ABOVE.findall(code, max(0, match.start() - 3000), match.start())
        if names and is_constant(answer):
            line = line_at(code, match.start())
            subject = " ".join(re.findall(r"([\w.]+)\s*==", condition))
            groups["".join(names[-1]), subject].append(
                Shortcut(line, line, None, subject, tuple(literals(condition)), answer)
            )
    taken = {shortcut.line for group in groups.values() for shortcut in group}
    start = 0
    for line, text in enumerate(code.split("\n"), 1):
        branch = _ON_WORD.search(text) if line in change.added and line not in taken and len(text) < 500 else None
        if branch and (names := _DEFINED_ABOVE.findall(code, max(0, start - 3000), start)):
            groups["".join(names[-1]), branch[1]].append(Shortcut(line, line, None, branch[1], (branch[2],), None))
        start += len(text) + 1
    for (name, _), group in groups.items():
        ordinary = [shortcut for shortcut in group if not _is_base_case(shortcut)]
        if all(shortcut.line in change.added for shortcut in ordinary):
            for shortcut in ordinary:
                yield Candidate(
                    change.path, name, shortcut, tuple(other for other in ordinary if other is not shortcut)
                )
