"""What every output says about an input on which base and work differ."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from couldfail.core.report import CheckResult, Finding, Level, Witness
from couldfail.core.text import inert
from couldfail.core.units import Unit

RULE = "behaviour-changed"
PIN_IT = "If you meant this, add the test that pins it. If not, restore the old behaviour."
MAX_VALUE_CHARACTERS = 500
MAX_TEST_CHARACTERS = 3000
TESTS_SHOWN = 3


def blocking_witnesses(checks: Iterable[CheckResult]) -> list[Finding]:
    return [each for check in checks for each in check.findings if each.witness and each.level is Level.BLOCK]


def unit_of(finding: Finding, units: Sequence[Unit]) -> Unit | None:
    """The last that starts at its line or above, or else the first of its file."""
    in_file = sorted((unit for unit in units if unit.path == finding.path), key=lambda unit: unit.line)
    return next((unit for unit in reversed(in_file) if unit.line <= (finding.line or 0)), next(iter(in_file), None))


def pinning_lines(finding: Finding) -> list[str]:
    """The test to paste, if the finding blocks. Its indentation is all that is left of its control characters."""
    source = finding.witness.test if finding.witness and finding.level is Level.BLOCK else ""
    return ["\t".join(map(inert, line.split("\t"))).rstrip() for line in source.split("\n")] if source else []


def invitation(finding: Finding) -> str:
    """The sentence above that test, which pins the new behaviour only where the finding asks for that."""
    file = (finding.test or "").partition("::")[0] or "your tests"
    if finding.next == PIN_IT:
        return f"If you meant this, add this test to {file}. It passes now, and failed before:"
    return f"This test, for {file}, fails now and passed before:"


def bounded(finding: Finding) -> Finding:
    """A test that is too long is left out, as a part of one is of no use."""
    if (found := finding.witness) is None:
        return finding
    call, base, work = (_cut(text, MAX_VALUE_CHARACTERS) for text in (found.call, found.base, found.work))
    test = found.test if len(found.test) <= MAX_TEST_CHARACTERS else ""
    return replace(
        finding, message=_cut(finding.message, 2 * MAX_VALUE_CHARACTERS), witness=Witness(call, base, work, test)
    )


def _cut(text: str, limit: int) -> str:
    """Unlike `one_line` this keeps blanks, which may be the very difference."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
