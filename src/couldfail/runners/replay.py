"""What a probe is asked to compare between base and work, and what it answers.

The job is the file `replay.json` in the run's folder. Probes append one `Record` a line to the file `replay` there.
Units are named by their place in the job's list.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import read_limited


class Edit(Struct, frozen=True):
    """A mutant, by character offsets in the work's text."""

    start: int
    end: int
    replacement: str


class Version(Struct, frozen=True):
    """One side of a unit."""

    name: str
    """Qualified, as in `Cart.total`."""
    own_lines: tuple[int, ...]
    """Without those of the named functions within it."""
    changed_lines: tuple[int, ...]


class ReplayUnit(Struct, frozen=True):
    path: str
    is_function: bool
    base: Version | None
    work: Version | None
    """Both are given for a rewrite, and for a function that was renamed."""
    mutants: tuple[tuple[Edit, ...], ...] = ()
    """The control: the comparison has to tell one of each group from the work."""
    base_mutants: tuple[tuple[Edit, ...], ...] = ()
    """The same for what the work no longer has, by offsets in the base's text. Their numbers go on from the others'."""


class ReplayJob(Struct, frozen=True, kw_only=True):
    files: dict[str, tuple[str, str]]
    """Each changed file's text on the base and in the work. A side that lacks the file has an empty one."""
    units: tuple[ReplayUnit, ...]
    test_files: tuple[str, ...]
    """Tests and their helpers. Every other file of the tree is the product."""
    seconds: float
    """For the whole search. It ends sooner once it runs out of inputs."""
    confirm: tuple[tuple[str, str], ...] = ()
    """In place of a search, on the base's own code: tests, each with a `Difference.key` to make once more."""
    seal: str = ""
    """A seccomp filter in hexadecimal, for a probe that confines its own forks."""


class Compared(Struct, frozen=True, tag="compared"):
    """One of the tests' calls was varied, and this is what its inputs showed about one unit that they reached."""

    unit: int
    inputs: int
    """Those that ran the unit, and on which both versions gave an answer that counts."""
    missing: tuple[str, ...] = ()
    """What none of them did, such as `ran line 9` or `made the condition on the base's line 4 false`."""
    told: tuple[int, ...] = ()
    """The groups of mutants of which one was told from the work."""
    is_inner: bool = False
    """Whether the call was made by other product code, which may keep preconditions that the inputs broke."""


class NotCompared(Struct, frozen=True, tag="not-compared"):
    unit: int
    why: str
    """Goes on from "it", as in "needs the outside world (a socket)" or "differs from itself"."""
    is_unsteady: bool = False
    """Chance may hide a difference, so other calls cannot make up for this one."""
    is_unlike: bool = False
    """The versions differ in a way that is too often harmless to be a witness, as 2 and 2.0 do."""


class Pin(Struct, frozen=True):
    """A test of the base's behaviour, in the parts from which one is put together in the project's own style."""

    call: str
    """An expression in the project's language."""
    imports: tuple[str, ...] = ()
    """Whole statements. In JavaScript, their paths are relative to the test's own file."""
    setup: tuple[str, ...] = ()
    """Statements that come before the call."""
    subject: str = ""
    """The expression that shows the difference, in which `result` is what the call gave. Empty for that itself."""
    expected: str = ""
    """Its value on the base. For `printed`, the text as a literal. Empty if the call only has to end."""
    raises: str = ""
    """The name of the error that the base raises."""
    printed: bool = False
    is_async: bool = False
    needs: tuple[str, ...] = ()
    """Names in it that stand for objects which cannot be spelt, and have to be made as the recorded test does."""


class Difference(Struct, frozen=True, kw_only=True, tag="difference"):
    """Shrunk, and seen again in processes that had run no other input."""

    units: tuple[int, ...]
    """Those whose changed lines the input runs, on either side."""
    test: str
    """The id of the test whose call was varied, or its file where no more is known."""
    call: str
    """As in `split(cents=1, ways=3)`."""
    base: str
    work: str
    """Each as a value, such as `[1, 0, 0]`, or in words, such as `raises ValueError('empty')`."""
    aspect: Literal["result", "error", "printed", "state"] = "result"
    where: str = ""
    """The part that differs, as in `.status_code` of a result or `self.items` for state."""
    crashes: bool = False
    """The base returned, and the work fails by no `raise` of its own, or does not end."""
    is_own: bool = False
    """The input is the test's own, unvaried."""
    is_inner: bool = False
    is_exact: bool = True
    """False if the base was given objects that the work's code had built. A run on the base then has to confirm it."""
    key: str = ""
    pin: Pin | None = None
    work_pin: Pin | None = None
    """The same for the work's behaviour."""


class Confirmed(Struct, frozen=True, tag="confirmed"):
    key: str


class Lone(Struct, frozen=True, kw_only=True, tag="lone"):
    """A test's own input on which the work differs from the base, with what its neighbours showed."""

    units: tuple[int, ...]
    test: str
    call: str
    line: int
    """Of the work, in the first unit's file: the changed decision that singles the input out, or else 0."""
    values: tuple[str, ...]
    """Those parts of the input that cannot be changed at all without the difference going away."""
    neighbours: int
    """Inputs that differ from it in those parts, that no test gives, and on which both versions gave an answer."""
    alike: int
    """How many of them differ between the versions too, or take the same way through the changed code."""
    is_edge: bool
    """Each of the values is empty, blank, null, true, false, 0, 1 or -1, or beside a number that the base holds."""
    has_siblings: bool
    """The base already tells other values of these parts apart, by equality or in a table."""
    is_fixed: bool
    """The work's answer stays the same when the rest of the input is varied."""
    base_computes: bool
    """The base gives the neighbours answers that depend on them, as against one default or one error."""


class Ended(Struct, frozen=True, tag="ended"):
    """From a probe that replays at the end of a run."""

    seconds: float


Record = Compared | NotCompared | Difference | Confirmed | Lone | Ended


def read_replay(path: Path) -> tuple[Record, ...]:
    """Raises `msgspec.DecodeError` if judged code has written to the file."""
    # What follows the last line end was torn by a kill.
    lines = read_limited(path, MAX_LOG_BYTES).split(b"\n")[:-1] if path.exists() else []
    return tuple(map(msgspec.json.Decoder(Record).decode, lines))


def masked_record(record: Record, mask: Callable[[str], str]) -> Record:
    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: each if name in ("key", "test", "type") else masked(each) for name, each in value.items()}
        return mask(value) if isinstance(value, str) else [*map(masked, value)] if isinstance(value, tuple) else value

    return msgspec.convert(masked(msgspec.to_builtins(record)), type(record))
