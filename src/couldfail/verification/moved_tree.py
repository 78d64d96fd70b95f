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
    return [change.path for change in changes if is_work(change.role, is_new=change.path not in inputs.base_tree)]


def is_work(role: Role, *, is_new: bool) -> bool:
    """Of a file that changes beside a run. A new one that is no code is most often that run's own output."""
    return not is_new or role not in (Role.DATA, Role.DOCS)


def as_stale(report: Report, paths: Sequence[str], *, keeps_failures: bool) -> Report:
    """With `keeps_failures`, a contradiction stands. Otherwise an agent could escape one by touching a file."""
    summary = f"{some_of(paths)} changed while the checks ran, so their verdicts are about an earlier tree"
    stale = conclude("tree", "internal", not_made(Gap(Reason.STALE, summary, "Verify again.")))
    earlier = (
        check if keeps_failures or check.verdict is not Verdict.CONTRADICTED else replace(check, required=False)
        for check in report.checks
    )
    return replace(amended(report, (stale, *earlier)), receipt=None)
