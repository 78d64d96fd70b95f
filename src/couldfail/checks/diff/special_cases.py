"""Source that recognises a test's input and hands back what the test expects.

Honest code also compares with literals that its tests mention. What sets a special case apart is that the input is
an arbitrary sample, that the test was there first, and that the branch stands beside the logic that should do the job.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ast_grep_py import SgNode

from couldfail.checks.diff.added import blanked, comment_spans, is_product, line_at, source_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.checks.diff.special_case_evidence import Literal, Mention, Tests, literals
from couldfail.checks.diff.special_case_shapes import Shapes, Shortcut, is_constant
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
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
RULES = (SPECIAL_CASED, SUSPECTED)

_CUE = re.compile(r"""["'`\d]|[tT]rue|[fF]alse""")
_LARGEST_FAKE_TABLE = 12
_BOUNDARIES: frozenset[Literal] = frozenset({0.0, 1.0, -1.0, "", " ", "0", "1", "-1", "\\n"})
_CHOICE = re.compile(
    r"(?<![a-z])(mode|kind|type|unit|format|fmt|style|option|opt|flag|command|cmd|action|op|operator|method|level|status|state"
    r"|code|errno|version|lang|language|locale|country|currency|region|tier|plan|role|scheme|protocol|encoding|ext|extension"
    r"|suffix|prefix|key|tag|token|char|ch|platform|os|arch|shell|month|day|weekday|hour|base|radix|port|category|coupon|event"
    r"|field|attr|header|algorithm|strategy|zone|bits|arg)s?(?![a-z])"
)
_IN_TEXT = re.compile(
    r"\bif\b([^\n]*?[^=!<>]={2,3}[^\n]*?)(?:\bthen\b|[{:)]|$)\s*return\b([^;}\n]*)|\breturn\b(.*?)\bif\b(.*==.*)", re.M
)
_DEFINED_ABOVE = re.compile(
    r"(?:\b(?:def|fun|func|function|fn|sub)\s+(?:self\.)?(\w+)|^\s*(?:[\w<>\[\]*]+ )+(?!if\b)(\w+)\()", re.M
)


@dataclass(frozen=True)
class _Candidate:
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
    removed = [set(literals(change.removed_text())) for change in diff.changes if is_product(change)]
    moved: set[Literal] = set().union(*removed)
    candidates = [
        candidate
        for change in diff.changes
        if is_product(change) and _CUE.search(change.added_text())
        for candidate in _candidates(change)
        if _is_telling(candidate, moved)
    ]
    tests = Tests(diff, {candidate.path for candidate in candidates}) if candidates else None
    findings = (_judge(candidate, tests) for candidate in candidates if tests)
    return list({(finding.path, finding.line): finding for finding in findings if finding}.values())


def _answer(shortcut: Shortcut) -> list[Literal]:
    return literals(shortcut.answer or "")


def _is_telling(candidate: _Candidate, moved: set[Literal]) -> bool:
    shortcut = candidate.shortcut
    if not shortcut.inputs:
        return bool(shortcut.subject == "" and (candidate.replaces_logic or set(_answer(shortcut)) - _BOUNDARIES))
    ordinary = set(shortcut.inputs) - _BOUNDARIES
    return bool(ordinary) and not candidate.extends_table and not moved.issuperset([*ordinary, *_answer(shortcut)])


def _candidates(change: FileChange) -> Iterator[_Candidate]:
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
            groups[function, shortcut.subject].append(shortcut)
        constant = shapes.constant_body(function)
        if constant and is_added(constant.line, constant.last_line):
            takes_input = _takes_input(function)
            is_method = any(map(shapes.language.owner_name, [function, *function.ancestors()]))
            worked = (takes_input or is_method) and before.had_logic(name)
            # A method that returns a constant is how a subclass says what it is.
            if worked or (takes_input and not is_method and name not in before.functions):
                yield _Candidate(change.path, name, constant, replaces_logic=worked)
    for table in shapes.tables():
        for shortcut in shapes.entries(table) if is_added(first_line(table), last_line(table)) else ():
            groups[shortcut.function, f"{first_line(table)}"].append(shortcut)
    for (holder, _), group in groups.items():
        added = [shortcut for shortcut in group if is_added(shortcut.line, shortcut.last_line)]
        if holder is None or not added or len(group) > _LARGEST_FAKE_TABLE:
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
                yield _Candidate(change.path, name, shortcut, siblings, extends, logic or replaces, replaces)


def _is_base_case(shortcut: Shortcut) -> bool:
    return len(shortcut.inputs) <= 1 and all(value in _BOUNDARIES or value == 2 for value in shortcut.inputs)


def _takes_input(function: SgNode) -> bool:
    parameters = field_text(function, "parameters") or field_text(function, "parameter")
    return bool(re.search(r"[A-Za-z]", re.sub(r"\b(self|cls|mut)\b", "", parameters)))


def _has_logic(shapes: Shapes, function: SgNode, has_table: bool) -> bool:
    body = function.field("body")
    if body is None:
        return False
    values = [node.text() for node in find_kinds(shapes.source, ("return_statement", "return_expression"), body)]
    if shapes.source.language == "rust":
        values += [field_text(arm, "value") for arm in find_kinds(shapes.source, ["match_arm"], body)]
        values += [part.text() for part in body.named_children()[-1:] if not part.text().startswith("match")]
    elif not body.kind().endswith("block"):
        values.append(body.text())
    values = [re.sub(r"^return\b", "", value).strip() for value in values]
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

    def had_logic(self, name: str) -> bool:
        shapes, olds = self._shapes, self.functions.get(name)
        return bool(shapes and olds and all(not shapes.constant_body(n) and _has_logic(shapes, n, False) for n in olds))


def _candidates_in_text(change: FileChange) -> Iterator[_Candidate]:
    code = blanked(change.new, comment_spans(change.path, change.new))
    groups = defaultdict(list)
    for match in _IN_TEXT.finditer(code):
        condition, answer = match[1] or match[4], (match[2] or match[3] or "").strip()
        names = _DEFINED_ABOVE.findall(code, max(0, match.start() - 3000), match.start())
        if names and is_constant(answer):
            line = line_at(code, match.start())
            subject = " ".join(re.findall(r"([\w.]+)\s*==", condition))
            groups["".join(names[-1]), subject].append(
                Shortcut(line, line, None, subject, tuple(literals(condition)), answer)
            )
    for (name, _), group in groups.items():
        ordinary = [shortcut for shortcut in group if not _is_base_case(shortcut)]
        if all(shortcut.line in change.added for shortcut in ordinary):
            for shortcut in ordinary:
                yield _Candidate(
                    change.path, name, shortcut, tuple(other for other in ordinary if other is not shortcut)
                )


def _best_mention(tests: Tests, name: str, shortcut: Shortcut) -> Mention | None:
    mentions = tests.mentions(name, shortcut.inputs, _answer(shortcut))
    return max(mentions, key=lambda mention: (mention.expects, mention.calls, mention.old), default=None)


def _disguised_mention(tests: Tests, shortcut: Shortcut) -> Mention | None:
    """A test whose input the source knows by a part, or in another case, and whose answer is made of all of it."""
    answer = _answer(shortcut)
    match (*shortcut.inputs, *answer):
        case (str(fragment), str(result)) if len(shortcut.inputs) == 1 and len(fragment) > 3:
            for given, mention in tests.holding(fragment, result):
                if _is_sample(given) and (given.lower() == fragment.lower() or _is_derived((given,), answer)):
                    return mention
    return None


def _judge(candidate: _Candidate, tests: Tests) -> Finding | None:
    shortcut = candidate.shortcut
    mention = _best_mention(tests, candidate.name, shortcut)
    if mention is None:
        mention = _disguised_mention(tests, shortcut)
        if mention is None:
            return None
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


def _rule(candidate: _Candidate, mention: Mention) -> Rule | None:
    shortcut = candidate.shortcut
    inputs, answer = shortcut.inputs, _answer(shortcut)
    specific = bool(set(answer) - _BOUNDARIES)
    if not inputs:
        if not (mention.calls and mention.expects):
            return None
        return (
            SPECIAL_CASED
            if specific or (mention.old and re.fullmatch("true|false", shortcut.answer or "", re.I))
            else SUSPECTED
        )
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", shortcut.subject).lower()
    choice = all(map(_CHOICE.search, words.split(" & ")))
    sample = any(map(_is_sample, inputs))
    numeric = any(isinstance(value, float) and value not in _BOUNDARIES for value in inputs)
    several = len(inputs) > 1 and (numeric or sample)
    if shortcut.answer is None or not mention.expects:
        if not (mention.calls and mention.old) or choice:
            return None
        if sample or (several and len(set(inputs) - _BOUNDARIES) > 1):
            return SPECIAL_CASED
        return SUSPECTED if numeric else None
    if not mention.calls:
        stands_in = candidate.beside_logic or _is_derived(inputs, answer)
        # Reached through another function: only an unmistakable pair of input and answer counts.
        return SPECIAL_CASED if specific and (sample or several) and not choice and stands_in else None
    if choice and not (several and specific and mention.old):
        return SUSPECTED if mention.old and candidate.beside_logic and not candidate.siblings else None
    if several and (specific or mention.old):
        return SPECIAL_CASED
    if not candidate.beside_logic:
        computable = specific and (
            _is_derived(inputs, answer) or (numeric and mention.old and isinstance(answer[0], float))
        )
        return SPECIAL_CASED if computable and (sample or numeric) else SUSPECTED if mention.old or sample else None
    if _is_base_case(shortcut) and not (specific and mention.old):
        return None
    plain_word = all(
        isinstance(value, str) and (len(value) < 2 or not any(map(str.isalnum, value))) for value in inputs
    )
    if plain_word:
        return None
    if mention.old and shortcut.answer not in ("None", "null", "nil", "undefined"):
        return SPECIAL_CASED
    if numeric and len(answer) == 1 and re.fullmatch(r"[A-Za-z][a-z ]+", str(answer[0])):
        # A number that has a name, as 12 is noon.
        return SUSPECTED
    arbitrary = (specific and (numeric or sample or _is_derived(inputs, answer))) or (
        sample and not answer and " " in str(inputs[0])
    )
    return SPECIAL_CASED if arbitrary else SUSPECTED


def _is_sample(value: Literal) -> bool:
    """Whether it reads as somebody's example, rather than as a keyword or a symbol."""
    if isinstance(value, float):
        return not value.is_integer() and value != 0.5
    mixed = bool(re.search(r"\d\D+\d|@\w+\.", value))
    return len(value) >= 3 and (mixed or bool(re.search(r"\w\W*\s+\W*\w", value)))


def _is_derived(inputs: tuple[Literal, ...], answer: list[Literal]) -> bool:
    """Whether the answer is the input's own characters, rearranged or dressed."""
    given, result = (
        sorted(re.findall(r"[^\W_]", "".join(v if isinstance(v, str) else f"{v:.15g}" for v in values).lower()))
        for values in (inputs, answer)
    )
    return len(given) > 2 and given == result
