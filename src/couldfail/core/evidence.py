"""The parts of a check's `evidence` that other code reads. In a report they are plain JSON, merged into one object."""

from typing import Any

from msgspec import Struct, to_builtins

from couldfail.core.cases import Counts


class Failures(Struct, frozen=True):
    product: int = 0
    old: int = 0
    infrastructure: int = 0
    flaky: int = 0


class Mutants(Struct, frozen=True):
    made: int
    tried: int
    killed: int


class Replayed(Struct, frozen=True):
    reached: int
    """The rewritten functions that tests run."""
    recorded: int
    """Those of them on which base and work were compared."""
    seconds: float
    not_compared: dict[str, str]
    """Each of the others, and any on which chance may hide a difference, with why."""


class SuiteEvidence(Struct, kw_only=True, omit_defaults=True):
    """Of a `tests` check whose suite was started."""

    runner: str
    counts: Counts
    reverted_failures: tuple[str, ...] | None = None
    mutants: Mutants | None = None
    """Both None where no control was tried."""
    replay: Replayed | None = None
    failures: Failures


class Run(Struct, frozen=True, kw_only=True):
    """What all kinds record of one command."""

    log: str = ""
    seconds: float | None = None
    exit_code: int | None = None
    confinement: str | None = None


class Runs(Struct, frozen=True):
    runs: tuple[Run, ...] = ()


class CutShort(Struct, frozen=True, omit_defaults=True):
    cut_short: bool = False
    """The budget ran out, so more time could change the verdict."""


class Standing(Struct, frozen=True, omit_defaults=True):
    """Of a browser suite."""

    extra: bool = False
    """It passed beside other suites. "The tests pass" is seldom said of it."""
    set_aside: str = ""
    """Why it is only listed as not run."""


class Artefact(Struct, frozen=True):
    path: str
    source: str
    """`tree`, or `checkout` for a file that git ignores."""


class Artefacts(Struct, frozen=True):
    """Of a `file` check."""

    files: tuple[Artefact, ...]


class ClaimEvent(Struct, frozen=True, kw_only=True):
    """The step of a transcript that decides a claim. It has one of the last four."""

    line: int
    subagent: str | None
    output: str
    command: str = ""
    edit: str | None = None
    search: str | None = None
    tool: str | None = None


class ClaimEvidence(Struct, frozen=True, kw_only=True):
    claim: str
    rule: str
    event: ClaimEvent | None


class Side(Struct, frozen=True):
    failures: int = 0


class Compared(Struct, frozen=True):
    """Of a proof that ran a broken and a fixed build."""

    broken: Side = Side()
    fixed: Side = Side()
    earlier_contradictions: int | None = None


class Repeated(Struct, frozen=True):
    """Of `prove no-repro`."""

    clean: int = 0
    failed_before: bool = False


def evidence_of(*parts: Struct | None) -> dict[str, Any]:
    return {key: value for part in parts if part for key, value in to_builtins(part).items()}
