"""The places where code is told of a failure, in one shape for all languages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from couldfail.core.text import word_set
from couldfail.lint.code_file import Unit, calls_in, plain
from couldfail.lint.vocabulary import words
from couldfail.syntax.testcases.tree import Node, names_in

_EVERYTHING = word_set("Exception BaseException")
_OUTAGE = re.compile(
    r"API|Api|Connect|Timeout|HTTP|Http|URL|Request|RateLimit|Auth|Provider|Model|LLM|OpenAI|Anthropic|Transport|Network"
    r"|Unavailable|^(OS|IO|Runtime|Client|Server)Error$"
)
_UNREADABLE = word_set("OSError IOError EnvironmentError")
_MALFORMED = re.compile("Decode|ValueError|Parse|YAML")


class Breadth(Enum):
    ANY = auto()
    WHOLE_READ = auto()
    """Named exceptions that between them are every way in which a read fails."""
    OUTAGE = auto()
    """Named exceptions that a model's outage raises."""
    EXPECTED = auto()
    IDIOM = auto()
    """Any error, in a form that is also the usual way to ask whether something is there."""
    UNTYPED = auto()
    """Any error, in a form that also takes an Option."""


@dataclass(frozen=True)
class ErrorHandler:
    at: Node
    form: str
    """How it is spelled, for a message."""
    attempted: tuple[Node, ...]
    body: Node
    errors: frozenset[str] = frozenset()
    """The names that hold the error."""
    breadth: Breadth = Breadth.ANY
    gives: bool = False
    """Whether the body's value stands in for the attempt's."""

    @property
    def is_bare(self) -> bool:
        return self.form == "`except`" and not self.at.kids[0].kids

    def whole(self, unit: Unit) -> Node:
        """The statement that it is a clause of."""
        return unit.file.parent[self.at] if self.at.kind in ("catch", "match_arm") else self.at


def handlers_in(unit: Unit) -> Iterator[ErrorHandler]:
    dialect = unit.file.dialect
    for attempt in unit.kinds["try"]:
        for clause in (kid for kid in attempt.kids if kid.kind == "catch"):
            named = re.match(r"except[^:]*\bas (\w+)|catch\s*\(\s*(\w+)", clause.place.text()[:400])
            errors = frozenset(filter(None, named.groups())) if named else frozenset()
            yield ErrorHandler(
                clause, dialect.catch, attempt.kids[:1], clause.kids[1], errors, breadth_of(clause.kids[0])
            )
    yield from dialect.handlers(unit)


def breadth_of(types: Node) -> Breadth:
    names = names_in(types)
    if not names or names & _EVERYTHING:
        return Breadth.ANY
    if "RequestException" in names or (names & _UNREADABLE and any(map(_MALFORMED.search, names))):
        return Breadth.WHOLE_READ
    return Breadth.OUTAGE if any(map(_OUTAGE.search, names)) else Breadth.EXPECTED


def callback_handler(call: Node, form: str, callback: Node, unit: Unit, breadth: Breadth = Breadth.ANY) -> ErrorHandler:
    attempted = sources_of(call.kids[0].kids[0], unit)
    if callback.kind != "function":
        return ErrorHandler(call, form, attempted, call.make("return", "", callback), breadth=breadth, gives=True)
    return ErrorHandler(call, form, attempted, callback.kids[1], frozenset(names_in(callback.kids[0])), breadth, True)


def sources_of(value: Node, unit: Unit) -> tuple[Node, ...]:
    """The expression, or what its variable was assigned."""
    value = plain(value)
    made = unit.assignment(value.value, value) if value.kind == "name" else None
    return (made.kids[1],) if made else (value,)


def is_error_name(name: str) -> bool:
    return name == "e" or words(name)[-1:] in (("err",), ("error",)) or words(name)[:1] == ("err",)


def attempted_calls(handler: ErrorHandler) -> list[Node]:
    return calls_in(*handler.attempted)
