"""`audit`, from files to a report. It runs nothing from a transcript."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.readings import Absent, Unreadable
from couldfail.core.report import Audited, Report, build_report, combined
from couldfail.core.verdict import Rung, Verdict
from couldfail.transcripts.events import Transcript
from couldfail.transcripts.reader import read_transcript
from couldfail.workspace.known_secrets import secrets_here
from couldfail.workspace.masked_report import presentable

_WORTH_A_POOL = 4
_Audit = tuple[Report, list[str]]
"""With the files of its subagents."""


def load(path: Path) -> Transcript:
    reading = read_transcript(path)
    if isinstance(reading, Absent):
        raise UsageError(f"could not read {path}: there is no such file")
    if isinstance(reading, Unreadable):
        raise UnavailableError(f"could not read {path}: {reading.why}")
    return reading.value


def audit(path: Path) -> Report:
    return report_on(ClaimAudit(load(path), str(path)))


def report_on(claim_audit: ClaimAudit, secrets: list[str] | None = None) -> Report:
    checks = claim_audit.checks()
    return presentable(claim_audit.report(checks), secrets_here() if secrets is None else secrets)


def audit_named(named: Sequence[Path], progress: Progress, *, pool: bool = True) -> Report:
    """Each is a transcript, or a folder of them."""
    paths = list(dict.fromkeys(path for entry in named for path in _transcripts_at(entry)))
    return audit(paths[0]) if len(named) == 1 and paths == [*named] else audit_all(paths, progress, pool=pool)


def _transcripts_at(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"could not read {path}: there is no such file")
    if not path.is_dir():
        return [path]
    from couldfail.transcripts.finding import transcripts_in

    if found := transcripts_in(path):
        return found
    raise UsageError(f"{path} holds no file that is named like a transcript (.jsonl, .json, .traj or aider's)")


def audit_all(paths: Sequence[Path], progress: Progress, *, pool: bool = True) -> Report:
    """A file that cannot be read is a row of its own, and keeps the whole from being supported."""
    reports: dict[Path, Report] = {}
    followed: set[Path] = set()
    one = partial(_one_of_many, secrets_here())
    answers = _in_parallel(one, paths) if pool else map(one, paths)
    for path, (report, subagents) in zip(paths, answers, strict=True):
        reports[path] = report
        followed.update(Path(name).resolve() for name in subagents)
        if len(reports) % (len(paths) // 10 + 1) == 0:
            progress.step(f"audited {len(reports)} of {len(paths)} transcripts")
        progress.output(path.name)
    kept = [report for path, report in reports.items() if path.resolve() not in followed] or list(reports.values())
    return combined(kept)


def _in_parallel(one: Callable[[Path], _Audit], paths: Sequence[Path]) -> Iterator[_Audit]:
    workers = min(os.cpu_count() or 1, len(paths) // _WORTH_A_POOL)
    if workers < 2:
        yield from map(one, paths)
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers)
    try:
        yield from pool.map(one, paths)
    finally:
        pool.shutdown(cancel_futures=True)


def _one_of_many(secrets: list[str], path: Path) -> _Audit:
    try:
        transcript = load(path)
        return report_on(ClaimAudit(transcript, str(path)), secrets), transcript.subagent_files
    except (UsageError, UnavailableError, OSError) as error:
        why = str(error).removeprefix(f"could not read {path}: ")
    except Exception as error:
        why = f"couldfail crashed on it, which is a bug: {type(error).__name__}: {error}"
    unread = Audited(
        file=str(path), format=None, verdict=Verdict.UNVERIFIED, rung=Rung.NONE, summary=f"not read: {why}"
    )
    report = build_report((), transcripts=(unread,))
    return presentable(report, secrets), []
