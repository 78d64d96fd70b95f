"""A verdict is about the tree as it was when the run began. The checkout may have moved on since."""

from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.core.report import Report, amended, conclude, not_made
from couldfail.core.roles import Role
from couldfail.core.text import some_of
from couldfail.core.verdict import Gap, Reason, Verdict
from couldfail.verification.inputs import VerifyInputs
from couldfail.workspace.changes import changes_between
from couldfail.workspace.snapshot import snapshot


def edited_meanwhile(inputs: VerifyInputs) -> list[str]:
    now = snapshot(inputs.repository, lists_ignored=False).content
    if now == inputs.work.content:
        return []
    changes = changes_between(inputs.repository, inputs.work.content, now)
    # A new file that is no code is most often the log of this very run.
    return [c.path for c in changes if c.role not in (Role.DATA, Role.DOCS) or c.path in inputs.base_tree]


def as_stale(report: Report, paths: Sequence[str], *, keeps_failures: bool) -> Report:
    """With `keeps_failures`, a contradiction stands. Otherwise an agent could escape one by touching a file."""
    summary = f"{some_of(paths)} changed while the checks ran, so their verdicts are about an earlier tree"
    stale = conclude("tree", "internal", not_made(Gap(Reason.STALE, summary, "Verify again.")))
    earlier = (
        check if keeps_failures or check.verdict is not Verdict.CONTRADICTED else replace(check, required=False)
        for check in report.checks
    )
    return replace(amended(report, (stale, *earlier)), receipt=None)
