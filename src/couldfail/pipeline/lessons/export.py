"""The file in which a person takes a lesson to another project."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.limits import past_limit
from couldfail.core.text import decode, one_line
from couldfail.core.verdict import Verdict
from couldfail.core.versions import NewerReleaseError, decode_versioned
from couldfail.ledger.encoding import NOT_DECODABLE, from_base64, to_base64
from couldfail.ledger.keys import own_public_keys, signing_key
from couldfail.pipeline.journal import fit
from couldfail.pipeline.lessons.schema import VERSION, Act, ApprovalResult, Eval, Lesson, written
from couldfail.pipeline.lessons.state import LessonState
from couldfail.pipeline.lessons.store import LessonStore
from couldfail.workspace.state import state_home

_MOST_BYTES = 2**20


class Parcel(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """It has no place for an approval, which is one project's own. A rejection goes with the words."""

    version: int
    source: str = ""
    lesson: Lesson
    rejected: str | None = None
    eval_signature: str | None = None


def packed(store: LessonStore, standing: LessonState) -> Parcel:
    named, finding = standing.lesson.eval, standing.rejection and standing.rejection.finding
    vouched = to_base64(signing_key(state_home()).sign(_message(named))) if named and not named.foreign else None
    return Parcel(
        version=VERSION,
        source=f"{standing.id} of {store.repository.project}",
        lesson=replace(standing.lesson, incident=None),
        rejected=finding.summary if finding else None,
        eval_signature=vouched,
    )


def read_parcel(file: Path) -> Parcel:
    try:
        with file.open("rb") as opened:
            data = opened.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise UsageError(f"{past_limit(str(file), _MOST_BYTES)}: it is too large to be an exported lesson")
        return decode_versioned(str(file), decode(data), Parcel, VERSION)
    except NewerReleaseError as error:
        raise UsageError(str(error)) from error
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except NOT_DECODABLE as error:
        raise UsageError(f"{file} is not a lesson as `lesson export` writes it: {error}") from error


def unpack(store: LessonStore, parcel: Parcel) -> LessonState:
    lesson, named = parcel.lesson, parcel.lesson.eval
    if named:
        signature = from_base64(parcel.eval_signature)
        ours = any(key.signed(_message(named), signature) for key in own_public_keys(state_home()))
        named = replace(named, foreign=not ours, env=named.env if ours else ())
    lesson = written(lesson.symptom, lesson.fix, lesson.agents, named, None)
    source, finding = f"from {one_line(parcel.source) or 'a file'}", None
    if parcel.rejected:
        summary = fit(f"{source}, where {one_line(parcel.rejected, 400)}")
        finding = ApprovalResult(verdict=Verdict.CONTRADICTED, summary=summary, effect="worse")
    return store.append(Act.IMPORTED, store.next_id, lesson, source, finding)


def _message(named: Eval) -> bytes:
    return b"couldfail lesson eval v1 " + msgspec.json.encode([named.run, named.dir, named.env])
