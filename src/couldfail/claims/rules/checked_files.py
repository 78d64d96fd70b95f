"""Whether clean runs of a tool looked at all that a claim speaks of."""

import re
from collections.abc import Sequence

from couldfail.claims.evidence.purposes import is_task, script_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.runs import CheckRun
from couldfail.claims.evidence.timeline import same_file
from couldfail.claims.evidence.writes import Operation
from couldfail.claims.parser.model import Claim, ClaimKind
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.text import some_of, word_set

_WHOLE = (
    r"(?i)\b(whole|entire|full|across the|throughout the) (project|repo\w*|code ?base|tree|workspace|monorepo)"
    r"|\b(project|repo\w*|workspace)-wide\b|\beverywhere\b|\b(all|every) (the )?(files?|packages?|modules?)\W*$"
)
_VALUED = word_set(
    """-c -C -f -o -p --config --config-file --cwd --dir --exclude --ignore-path --ignore-pattern --manifest-path
    --prefix --project --rcfile --cache-dir --cache-location --python-executable --outDir"""
)
_ONLY_CHANGES = r" --(changed|staged|new|new-from-rev|affected|filter|package|workspace=)\S*|\$\(git (diff|status)"


def left_out(claim: Claim, runs: Sequence[CheckRun], record: TranscriptEvidence) -> str:
    """In words, or nothing. `runs` are one tool's, the newest first, and nothing that they found is left."""
    earlier = next((run for run in runs if run.seen.red is not None and not _places(run, record)), None)
    since = earlier.at if earlier and not _is_for_changes(earlier) else None
    runs = [run for run in runs if record.ruling_on(run).holds]
    is_whole = bool(re.search(_WHOLE, claim.quote))
    places = [_places(run, record) for run in runs]
    wide = [run for run, its in zip(runs, places, strict=True) if not its]
    if any(not (is_whole and _is_for_changes(run)) for run in wide):
        return ""
    named = [place for its in places for place in its]
    if is_whole and not since and (wide or any(map(family_of, named))):
        return f"{runs[0].name} did not look at the whole project"
    if not is_whole and (claim.kind is ClaimKind.BUILD or any(place in claim.quote for place in named)):
        return ""
    families, has_folder = set(map(family_of, named)), not all(map(family_of, named))
    changed = record.changes.in_code(since or record.changes.work_began, record.timeline.end)
    families = families - {None} or {family_of(each.path) for each in changed if _is_among(each.path, named)}
    wanted = (each.path for each in changed if each.write.operation is not Operation.DELETE)
    # Many projects check a folder of sources, and leave their tests out.
    wanted = (path for path in wanted if role_of(path) is Role.SOURCE or not has_folder)
    wanted = (path for path in wanted if family_of(path) and (family_of(path) in families or not families))
    missed = [path for path in wanted if not _is_among(path, named)]
    return f"{runs[0].name} did not look at {some_of(missed)}" if missed else ""


def _places(run: CheckRun, record: TranscriptEvidence) -> list[str]:
    """The files and folders that it was given. None stands for all."""
    call = run.step.call
    pairs = zip(call.words, call.words[1:], strict=False)
    words = [word for before, word in pairs if before not in _VALUED and not re.search(r"^[-@]|[=*${]", word)]
    words = [word for word in words if word != script_of(call) and (family_of(word) or not is_task(call))]
    given = (word.removesuffix("...") for word in words if family_of(word) or "/" in word or word == ".")
    places = [record.timeline.path(word or ".", run.step) for word in given]
    return [] if "." in places else places


def _is_for_changes(run: CheckRun) -> bool:
    words = run.step.call.words
    is_staged_only = words[0].endswith("pre-commit") and {"-a", "--all-files"}.isdisjoint(words)
    return is_staged_only or re.search(_ONLY_CHANGES, run.step.text) is not None


def _is_among(path: str, places: Sequence[str]) -> bool:
    return any(same_file(path, place) or f"/{place}/" in f"/{path}" for place in places)
