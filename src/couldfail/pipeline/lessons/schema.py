"""The one form of a lesson: in the ledger, in an exported file and in a trial."""

import hashlib
import re
import unicodedata
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.text import inert, one_line, strip_colours
from couldfail.core.verdict import Reason, Verdict
from couldfail.pipeline.journal import fit

VERSION = 1
LONGEST = 2000
"""Of a symptom or a fix. Any one lesson then fits into what is injected, so an eval always sees its candidate."""
MOST_REPEATS = 100

# Letters and symbols by their category, which show as nothing.
_FILLERS = "\u115f\u1160\u3164\uffa0\u2800"
_PLACEHOLDER = re.compile(
    r"(<[\w -]*>|\{+[\w -]*\}+|\$\{\w+\})"
    r"|\W*((todo|tbd|tba|tbc|fixme|wip|xxx+|n/?a|none|null|nil|undefined|unknown|empty|placeholder|to do|lorem ipsum"
    r"|to be (done|determined|decided|written)|(fill|write)( this| me| it)?( in| out)?( later)?|later"
    r"|(describe |add |your )(the )?(symptom|fix)( here)?)\b\W*){1,4}"
)


class Eval(Struct, frozen=True, kw_only=True):
    run: str
    dir: str = ""
    lower_is_better: bool = False
    repeat: int = 1
    timeout: float = 600
    env: tuple[str, ...] = ()
    """Withheld variables to pass on, such as a model provider's key."""
    foreign: bool = False
    """It came in a file that this account did not sign, so it runs only once a flag has named it."""


class Lesson(Struct, frozen=True, kw_only=True):
    symptom: str
    fix: str
    agents: tuple[str, ...] = ()
    """None named means all."""
    eval: Eval | None = None
    incident: str | None = None

    def __post_init__(self) -> None:
        for name, text in (("symptom", self.symptom), ("fix", self.fix)):
            if not any(map(str.isalnum, _visible(text))):
                raise ValueError(f"its {name} is empty")

    @property
    def wording(self) -> str:
        """The same for words that differ only in spacing, case, quotes or a sentence's punctuation."""
        words = _visible(f"{self.symptom} {self.fix}").casefold().split()
        bare = (re.sub("[\"'`\u2018\u2019\u201c\u201d]", "", word).rstrip("!?") for word in words)
        return hashlib.sha256(re.sub("[.,;:\u3002]", "", "".join(bare)).encode()).hexdigest()

    def is_for(self, names: tuple[str, ...]) -> bool:
        return not self.agents or any(name.casefold() in map(str.casefold, self.agents) for name in names)


class ApprovalResult(Struct, frozen=True, kw_only=True):
    """What came of asking for approval."""

    verdict: Verdict
    reason: Reason | None = None
    summary: str
    next: str = ""
    effect: str | None = None
    """`better`, `same` or `worse`, where the eval could tell."""
    without_lesson: tuple[float, ...] = ()
    with_lesson: tuple[float, ...] = ()
    tree: str | None = None
    logs: tuple[str, ...] = ()
    no_eval: str | None = None


class Act(StrEnum):
    ADDED = "added"
    IMPORTED = "imported"
    EDITED = "edited"
    APPROVED = "approved"
    REJECTED = "rejected"
    UNDECIDED = "undecided"
    RETIRED = "retired"
    EXPORTED = "exported"


class LessonEvent(Struct, frozen=True, kw_only=True):
    version: int
    event: Act
    actor: str
    id: str
    lesson: Lesson
    """As it was when this happened. A finding is about these words, whatever the lesson says by now."""
    text: str = ""
    finding: ApprovalResult | None = None
    origin: str | None = None
    """The repository's first commit. Only stored events have it, and `lesson show --json` gives them whole."""
    entry: int = 0
    time: str = ""
    """These two are the ledger's, filled in on reading."""


def written(symptom: str, fix: str, agents: tuple[str, ...], named: Eval | None, incident: str | None) -> Lesson:
    """Every way in goes through here."""
    symptom, fix = in_words(symptom, "a lesson's symptom"), in_words(fix, "a lesson's fix")
    agents = tuple(dict.fromkeys(name.strip() for names in agents for name in fit(names).split(",")))
    if len(", ".join(agents)) > 500 or not all(re.fullmatch(r"\w[\w .:/@-]*", name) for name in agents):
        raise UsageError(f"{one_line(', '.join(agents), 80)!r} will not do as agents' names")
    return Lesson(symptom=symptom, fix=fix, agents=agents, eval=named and _checked(named), incident=incident)


def in_words(text: str, what: str) -> str:
    text = fit(strip_colours(text))
    plain = " ".join(_visible(text).casefold().split())
    if not any(map(str.isalnum, plain)):
        raise UsageError(f"{what} is empty: say it in words")
    if len(as_line(text)) > LONGEST:
        raise UsageError(f"{what} may have {LONGEST} characters at most: name a document instead of pasting it")
    if _PLACEHOLDER.fullmatch(plain):
        raise UsageError(f"{what} is only a placeholder, {one_line(text, 40)!r}: say it in words")
    return text


def as_line(text: str) -> str:
    """Without the tag characters, which a model reads and the person who approves does not see."""
    return inert(" ".join(re.sub("[\U000e0000-\U000e007f]", "", text).split()))


def _checked(named: Eval) -> Eval:
    if not named.run.strip() or "\0" in named.run + named.dir:
        raise UsageError("the eval's command is empty, or holds a NUL character")
    if fit(named.run) != named.run.strip():
        raise UsageError(
            "the eval's command holds a secret, or bytes that are not text, and the ledger keeps it for good: "
            "put the value in a variable, and name that with --env"
        )
    if not (1 <= named.repeat <= MOST_REPEATS and 0 < named.timeout <= 30 * 86_400):
        raise UsageError(f"an eval is repeated 1 to {MOST_REPEATS} times, with a timeout above zero and up to 30d")
    if named.dir.startswith("/") or ".." in named.dir.split("/"):
        raise UsageError("the eval's folder lies outside the repository")
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name) for name in named.env):
        raise UsageError("--env takes the name of a variable to pass on, without a value")
    return replace(named, run=named.run.strip())


def _visible(text: str) -> str:
    shown = (
        each
        for each in text
        if each.isspace() or not (each in _FILLERS or _is_selector(each) or unicodedata.category(each) in ("Cc", "Cf"))
    )
    return unicodedata.normalize("NFKC", "".join(shown))


def _is_selector(character: str) -> bool:
    return character == "\u034f" or "\ufe00" <= character <= "\ufe0f" or "\U000e0100" <= character <= "\U000e01ef"
