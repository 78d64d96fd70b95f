"""What `doctor` and `init` found, as text."""

from collections.abc import Iterable

from couldfail.core.diagnostics import Diagnostic
from couldfail.core.text import inert


def print_diagnostics(findings: Iterable[Diagnostic]) -> None:
    for finding in findings:
        print(inert(f"  {finding.level:<8}{finding.message}"))
        if finding.remedy:
            print(inert(f"  {'':<8}{finding.remedy}"))
