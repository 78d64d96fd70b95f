"""`incident fixture` and `incident replay`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct, ValidationError
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.readings import Unreadable
from couldfail.ledger.files import trying_to
from couldfail.pipeline.fixtures.captures import read_capture, shape_of
from couldfail.pipeline.fixtures.case import Case, FailedPostcondition, FalseDone, Rejected, encoded, kind_of
from couldfail.pipeline.fixtures.folder import FOLDER, case_files, read_case
from couldfail.pipeline.incidents.state import Incident
from couldfail.replay.api_cases import replay_postcondition, replay_token
from couldfail.replay.false_done import replay_false_done
from couldfail.replay.outcome import Replayed, ReplayOutcome, unreplayable
from couldfail.replay.reduction import reduced
from couldfail.workspace.git import Repository
from couldfail.workspace.project import Project


class ReplayResult(Struct, frozen=True, kw_only=True):
    id: str
    path: str | None
    """From the project's root. None where no case was written."""
    kind: str | None
    outcome: ReplayOutcome
    summary: str


def replay_file(root: Path, file: Path, progress: Progress) -> ReplayResult:
    path, reading = f"{FOLDER}/{file.name}", read_case(file)
    if isinstance(reading, Unreadable):
        return _result(file.stem, path, None, unreplayable(f"{path} is damaged: {reading.why}"))
    case = reading.value
    progress.step(f"replaying {file.stem}")
    try:
        replayed = _replayed(case.rejection, root, progress)
    except (ValueError, ValidationError) as error:
        replayed = unreplayable(f"{path} is damaged: {error}")
    except (UnavailableError, OSError) as error:
        replayed = unreplayable(str(error))
    return _result(case.incident, path, case.rejection, replayed)


def replay_named(root: Path, names: Sequence[str], progress: Progress) -> Iterator[ReplayResult]:
    """All, if none is named."""
    files = case_files(root)
    for name in dict.fromkeys(names or files):
        if file := files.get(name) or _file_of(name, files):
            yield replay_file(root, file, progress)
        else:
            yield _result(name, None, None, unreplayable(f"{FOLDER} has no case of it"))


def _file_of(name: str, files: dict[str, Path]) -> Path | None:
    """In any case, by its path, or by the incident inside a file that was renamed."""
    wanted = Path(name.strip()).name.removesuffix(".json").casefold()
    for stem, file in files.items():
        reading = read_case(file)
        if wanted in (stem.casefold(), None if isinstance(reading, Unreadable) else reading.value.incident.casefold()):
            return file
    return None


def make_fixture(project: Project, root: Path, incident: Incident, progress: Progress) -> tuple[ReplayResult, bool]:
    """With whether a file was written. None is unless the case is rejected, and one that is there is only replayed."""
    captured = next((event.capture for event in reversed(incident.history) if event.capture), None)
    if captured is None:
        raise UsageError(
            f"{incident.id} was reported by hand, so there is no rejection to replay. "
            f"Write a test of it, and close it with `couldfail prove fix --incident {incident.id}`"
        )
    if file := _file_of(incident.id, case_files(root)):
        return replay_file(root, file, progress), False
    capture = read_capture(project, captured)
    rejection = capture.case.rejection
    if isinstance(rejection, FalseDone):
        rejection, replayed = reduced(rejection, capture.trees, Repository(root), progress)
    else:
        replayed = _replayed(rejection, root, progress)
    if isinstance(rejection, FailedPostcondition) and rejection.own_check and not _holds_up(rejection, replayed):
        progress.warn(f"the case holds only the check's recorded answer, as {replayed.summary}")
        rejection = replace(rejection, own_check=None)
        replayed = _replayed(rejection, root, progress)
    if replayed.outcome is not ReplayOutcome.REJECTED:
        return _result(incident.id, None, rejection, replayed), False
    path = f"{FOLDER}/{incident.id}.json"
    _create(root / path, replace(capture.case, rejection=rejection))
    if project.repository and not project.repository.attempt("check-ignore", "-q", path).code:
        progress.warn(f"git ignores {path}: add it with `git add -f`")
    return _result(incident.id, path, rejection, replayed), True


def _holds_up(case: FailedPostcondition, replayed: Replayed) -> bool:
    """Whether the check sees in the recorded state what it saw then. A check that was blind may see more by now."""
    same = shape_of(replayed.summary).endswith(shape_of(case.why)) or case.outcome != "contradicted"
    return replayed.outcome is ReplayOutcome.REJECTED and same


def _replayed(rejection: Rejected, root: Path, progress: Progress) -> Replayed:
    if isinstance(rejection, FalseDone):
        return replay_false_done(rejection, Repository(root), progress)
    if isinstance(rejection, FailedPostcondition):
        return replay_postcondition(rejection, root)
    return replay_token(rejection)


def _create(file: Path, case: Case) -> None:
    """Whole or not at all, and never in place of another."""
    draft = file.with_name(f".{file.name}.{os.urandom(6).hex()}")
    with trying_to(f"write {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(encoded(case))
            os.link(draft, file)
        finally:
            draft.unlink(missing_ok=True)


def _result(name: str, path: str | None, rejection: Rejected | None, replayed: Replayed) -> ReplayResult:
    kind = kind_of(rejection) if rejection else None
    return ReplayResult(id=name, path=path, kind=kind, outcome=replayed.outcome, summary=replayed.summary)
