"""`verify` and `audit` as functions. They print nothing, and change no setting of the process."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import Report, unavailable
from couldfail.core.text import encodable
from couldfail.runtime.rejections import logger

File: TypeAlias = str | os.PathLike[str]
Intent: TypeAlias = Literal["fix", "feature", "refactor"]


class _Logged(Progress):
    def step(self, text: str) -> None:
        logger.debug("%s", text)

    def warn(self, text: str) -> None:
        logger.info("%s", text)


def verify(
    folder: File = ".",
    *,
    base: str | None = None,
    task: str | None = None,
    contract: File | None = None,
    intent: Intent | None = None,
    transcript: File | None = None,
    fresh: bool = False,
    budget: float | None = None,
) -> Report:
    """Judge the change in a repository, as `couldfail verify` does. Read the report's `verdict`.

    Raises `UsageError` where the command would exit with 2.
    """
    from couldfail.verification import job
    from couldfail.verification.request import Request

    if intent is not None and intent not in get_args(Intent):
        raise UsageError(f"intent must be one of {', '.join(get_args(Intent))}, not {intent!r}")
    if budget is not None and not (isinstance(budget, int | float) and 0 <= budget < math.inf):
        raise UsageError(f"budget must be a number of seconds, not {budget!r}")
    root = Path(folder).absolute()
    request = Request(
        folder=root,
        base=base,
        task=task or os.environ.get("COULDFAIL_TASK") or None,
        contract=_located(root, contract),
        intent=intent,
        fresh=fresh,
        budget=budget,
        transcript=_located(root, transcript),
    )
    if request.transcript is None:
        return _reported(lambda: job.verify(request, _Logged()))
    from couldfail.claims.claim_audit import ClaimAudit
    from couldfail.claims.job import load
    from couldfail.verification.with_transcript import verify_claims

    file = request.transcript
    return _reported(lambda: verify_claims(request, ClaimAudit(load(file), str(file)), _Logged()))


def audit(transcript: File, /, *more: File) -> Report:
    """Hold agents' reports against their own transcripts, as `couldfail audit` does. Each is a file or a folder."""
    from couldfail.claims.job import audit_named

    named = [Path(each).absolute() for each in (transcript, *more)]
    # A pool of processes would fork the caller, or import its main module again.
    return _reported(lambda: audit_named(named, _Logged(), pool=False))


def _located(folder: Path, file: File | None) -> Path | None:
    if file is None:
        return None
    return folder / file if (folder / file).exists() or not os.path.exists(file) else Path(file).absolute()


def _reported(work: Callable[[], Report]) -> Report:
    try:
        return work()
    except (UnavailableError, OSError) as error:
        return unavailable(encodable(str(error)))
