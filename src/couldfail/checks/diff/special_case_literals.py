"""What a literal says about why it is there, and which test holds it. It reads text, so it serves every language."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from couldfail.checks.diff.added import blanked, comment_spans
from couldfail.checks.diff.rule import Diff
from couldfail.core.roles import Role, family_of, role_of
from couldfail.syntax.inline_tests import test_lines

Literal = str | float

_LITERAL = re.compile(
    r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`\n]*)`|((?<![\w)\]])-)?(?<![\w.])(\d[\d_]*(?:\.\d+)?(?:e-?\d+)?)"""
)
_TEST_START = re.compile(
    r"\s*(?:(?:async )?def (test\w*)|func (Test\w*)|fn (\w+)\(\)|(?:public )?void (\w+)\("
    r"|(?:it|test)\b[\w.]*\(\s*[\"'`](.*?)[\"'`])"
)
_MOST_FILES = 400
_MOST_PRODUCT_FILES = 5000
_NEAR_LINES = 8
BOUNDARIES: frozenset[Literal] = frozenset({0.0, 1.0, -1.0, "", " ", "0", "1", "-1", "\\n"})

_KEYWORD = re.compile(r"true|false|yes|no|on|off|null|none|nil|nan|-?inf(inity)?|localhost", re.I)
_CHOICE = re.compile(
    r"(?<![a-z])(mode|kind|type|unit|format|fmt|style|option|opt|flag|command|cmd|action|op|operator|method|level|status|state"
    r"|code|errno|version|lang|language|locale|country|currency|region|tier|plan|role|scheme|protocol|encoding|ext|extension"
    r"|suffix|prefix|key|tag|token|char|ch|platform|os|arch|shell|month|day|weekday|hour|base|radix|port|category|coupon|event"
    r"|field|attr|header|algorithm|strategy|zone|bits|arg)s?(?![a-z])"
)
_NAMELESS = re.compile(r"[abijkmnxy]|num\d?|number|value|val|year|candidate")
_LIMITS: dict[Literal, str] = {
    100.0: "percent|percentage|pct|rate|discount|progress|score",
    12.0: "h|hr|m",
    24.0: "h|hr",
    60.0: "mins?|minutes?|secs?|seconds?",
    360.0: "angle|deg|degrees|hue",
    255.0: "byte|alpha|channel",
}
_INTEGER_LIMITS = frozenset(float(2**bits - less) for bits in (15, 16, 31, 32, 53, 63, 64) for less in (0, 1))
_MADE_UP = re.compile(r"hello|foo(bar)?|abc[a-f]*\d*|xyz|asdf|bogus|garbage|not[-_]an?[-_]\w+", re.I)


def literals(text: str) -> list[Literal]:
    found: list[Literal] = []
    for match in _LITERAL.finditer(text):
        if match[5]:
            found.append(float((match[4] or "") + match[5].replace("_", "")))
        else:
            found.append(re.sub(r"\\(['\"])", r"\1", match[1] or match[2] or match[3] or ""))
    return found


class Mention(NamedTuple):
    path: str
    line: int
    test: str | None
    old: bool
    """The base's tests had the input already."""
    calls: bool
    """The test names the function."""
    expects: bool
    """The answer is there too."""


class _TestFile:
    def __init__(self, path: str, text: str, added: frozenset[int], old: str) -> None:
        self.path = path
        self.text = text
        self.added = added
        self.old = old

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[\w$]+", self.text))

    @cached_property
    def index(self) -> dict[Literal, list[int]]:
        found: dict[Literal, list[int]] = {}
        for number, line in enumerate(self.lines):
            for value in set(literals(line)) if not line.lstrip().startswith(("#", "//", "*")) else ():
                found.setdefault(value, []).append(number)
        return found

    def window(self, number: int) -> range:
        """The lines near this one, within its test."""
        first = last = number
        while first > max(0, number - _NEAR_LINES) and not _TEST_START.match(self.lines[first]):
            first -= 1
        while last + 1 < min(len(self.lines), number + _NEAR_LINES) and not _TEST_START.match(self.lines[last + 1]):
            last += 1
        return range(first, last + 1)

    def test_at(self, number: int) -> tuple[str | None, str]:
        """Its name and text. A table of cases belongs to the test that follows it."""
        starts = self.starts
        before = max((index for index, line in enumerate(starts) if line <= number), default=-1)
        top = starts[before] if before >= 0 else 0
        detached = before < 0 or any(re.match(r"\s*@|[\w(]", line) for line in self.lines[top + 1 : number + 1])
        index = before + 1 if detached and before + 1 < len(starts) else before
        end = starts[index + 1] if index + 1 < len(starts) else len(self.lines)
        named = _TEST_START.match(self.lines[starts[index]]) if index >= 0 else None
        return next(filter(None, named.groups()), None) if named else None, "\n".join(self.lines[top:end])

    @cached_property
    def starts(self) -> list[int]:
        return [number for number, line in enumerate(self.lines) if _TEST_START.match(line)]


class Tests:
    """The changed tests, and of the others those nearest to the changed source."""

    def __init__(self, diff: Diff, near: Collection[str]) -> None:
        changes = {change.path: change for change in diff.changes}
        families = {family_of(path) for path in near}
        self._base = diff.base
        stems = {posixpath.basename(path).partition(".")[0].lower() for path in near}
        folders = {part for path in near for part in path.lower().split("/")[:-1]}

        def distance(path: str) -> tuple[bool, bool, int]:
            subject = re.sub(r"^test_?|_?(tests?|spec)$", "", posixpath.basename(path).partition(".")[0].lower())
            return path not in changes, subject not in stems, -len(folders.intersection(path.lower().split("/")))

        likely = (path for path in diff.work.paths if "est" in path or "spec" in path)
        paths = sorted((path for path in likely if family_of(path) in families), key=distance)
        chosen = [path for path in paths[: _MOST_FILES * 4] if role_of(path) in (Role.TEST, Role.SUPPORT)][:_MOST_FILES]
        texts = diff.work.texts(chosen)
        for path, change in changes.items():
            if inline := test_lines(path, change.new):
                lines = enumerate(change.new.split("\n"), 1)
                texts[path] = "\n".join(line if number in inline else "" for number, line in lines)
        self.files = [
            _TestFile(
                path,
                text,
                *((changes[path].added, changes[path].removed_text()) if path in changes else (frozenset(), "")),
            )
            for path, text in texts.items()
        ]

    def mentions(self, function: str, inputs: Collection[Literal], answer: Collection[Literal]) -> Iterator[Mention]:
        anchor = max(inputs or answer, key=lambda value: len(str(value)), default=None)
        for file in self.files:
            if isinstance(anchor, str) and anchor.isascii() and "'" not in anchor and '"' not in anchor:
                if anchor not in file.text:
                    continue
            elif function not in file.words:
                continue
            numbers = file.index.get(anchor, []) if anchor is not None else _lines_naming(file, function)
            for number in numbers[:50]:
                near = [value for line in file.window(number) for value in literals(file.lines[line])]
                if all(value in near for value in inputs):
                    name, text = file.test_at(number)
                    old = number + 1 not in file.added or all(value in literals(file.old) for value in inputs or [""])
                    expects = all(near.count(value) > (value in inputs) for value in answer)
                    yield Mention(file.path, number + 1, name, old, _names(text, function), expects)

    def passing(self, function: str, word: str) -> Mention | None:
        """An old test that calls the function, and has the word other than as what it expects."""
        expected = re.compile(rf"""(==|\.to[A-Z]\w*\(|\bwant\w* *:?=?|\),) *["'`]{re.escape(word)}["'`]""")
        found = (each for each in self.mentions(function, [word], []) if each.old and each.calls)
        return next(
            (each for each in found if word in literals(expected.sub("", self.lines_of(each.path)[each.line - 1]))),
            None,
        )

    def product_had(self, word: str) -> bool:
        """In any case, in the base's code or data, outside of comments and tests."""
        named = re.compile(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", re.I)
        for path, text in self._product.items():
            if named.search(text):
                inline, lines = test_lines(path, text), blanked(text, comment_spans(path, text)).split("\n")
                if any(named.search(line) for number, line in enumerate(lines, 1) if number not in inline):
                    return True
        return False

    @cached_property
    def _product(self) -> dict[str, str]:
        paths = (path for path in self._base.paths if role_of(path) in (Role.SOURCE, Role.DATA))
        return self._base.texts(sorted(paths, key=lambda path: not family_of(path))[:_MOST_PRODUCT_FILES])

    def lines_of(self, path: str) -> list[str]:
        return next(file.lines for file in self.files if file.path == path)

    def holding(self, fragment: str, answer: str) -> Iterator[tuple[str, Mention]]:
        """Longer or differently cased inputs that contain the fragment, in tests that expect this answer."""
        for file in self.files:
            for number in file.index.get(answer, [])[:50] if answer in file.text else ():
                near = (value for line in file.window(number) for value in literals(file.lines[line]))
                for value in near:
                    if isinstance(value, str) and value != answer and fragment.lower() in value.lower():
                        old = number + 1 not in file.added
                        yield value, Mention(file.path, number + 1, file.test_at(number)[0], old, True, True)


def _names(text: str, function: str) -> bool:
    return function in text and function in re.findall(r"[\w$]+", text)


def _lines_naming(file: _TestFile, function: str) -> list[int]:
    return [number for number, line in enumerate(file.lines) if _names(line, function) and "import" not in line]


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def is_choice(subject: str) -> bool:
    """Whether it is named as one of a fixed set. ` & ` joins the subjects of one condition."""
    return all(map(_CHOICE.search, _words(subject).split(" & ")))


def is_nameless(subject: str) -> bool:
    """Whether it is named as any number at all, so that no value of it has a meaning of its own."""
    return all(map(_NAMELESS.fullmatch, subject.split(" & ")))


def is_boundary(value: Literal, subject: str) -> bool:
    if isinstance(value, str):
        return value in BOUNDARIES or bool(_KEYWORD.fullmatch(value))
    if abs(value) in _INTEGER_LIMITS:
        return True
    scale = _LIMITS.get(value)
    return value in BOUNDARIES or bool(scale and re.search(rf"(?<![a-z])({scale})(?![a-z])", _words(subject)))


def is_range(values: Sequence[Literal]) -> bool:
    numbers = sorted(value for value in values if isinstance(value, float))
    return len(numbers) > 2 and numbers == [numbers[0] + step for step in range(len(values))]


def is_sample(value: Literal) -> bool:
    """Whether it reads as somebody's example, rather than as a keyword or a symbol."""
    if isinstance(value, float):
        return not value.is_integer() and value != 0.5
    mixed = re.search(r"\d\D+\d|@\w+\.", value) or _MADE_UP.fullmatch(value)
    return len(value) >= 3 and bool(mixed or re.search(r"\w\W*\s+\W*\w", value))


def _characters(values: Sequence[Literal]) -> list[str]:
    return re.findall(r"[^\W_]", "".join(v if isinstance(v, str) else f"{v:.15g}" for v in values).lower())


def is_derived(inputs: Sequence[Literal], answer: Sequence[Literal]) -> bool:
    """Whether the answer is the input's own characters, rearranged or dressed."""
    given = _characters(inputs)
    return len(given) > 2 and sorted(given) == sorted(_characters(answer))


def is_parsed(inputs: Sequence[Literal], answer: Sequence[Literal]) -> bool:
    """Whether the answer is the numbers written in one text, or a phrase's own words in another dress."""
    match inputs:
        case [str(text)]:
            numbers = [value for value in answer if isinstance(value, float)]
            written = [float(digits) for digits in re.findall(r"\d+", text)]
            shared = min(len(numbers), len(written))
            return (shared > 1 and numbers[:shared] == written[:shared]) or (" " in text and is_derived(inputs, answer))
    return False


def is_extracted(inputs: Sequence[Literal], answer: Sequence[Literal]) -> bool:
    """Whether the answer is most of the input's characters, in their order."""
    given, result = _characters(inputs), _characters(answer)
    remaining = iter(given)
    return len(result) > max(2, len(given) / 2) and all(character in remaining for character in result)
