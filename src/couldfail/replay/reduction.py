"""Makes a captured false "done" self-contained, with as little as still gets it rejected on the same grounds."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from couldfail.core.errors import UnavailableError
from couldfail.core.progress import Progress
from couldfail.core.roles import Role, named_as_tests, role_of
from couldfail.core.text import plural, some_of
from couldfail.pipeline.fixtures.case import MAX_FILE_BYTES, FalseDone, Lines, RejectionCause, size_of
from couldfail.pipeline.fixtures.causes import identity
from couldfail.pipeline.fixtures.scrubbing import Scrubber
from couldfail.pipeline.fixtures.trees import Blob, blobs_in, texts_of
from couldfail.replay.checkout import CurrentContract, CurrentFiles, reads_outside
from couldfail.replay.dependencies import Dependencies
from couldfail.replay.false_done import claim_audit_of, kinds_for, replay_false_done
from couldfail.replay.outcome import Replayed, ReplayOutcome, unreplayable
from couldfail.workspace.git import Repository

_LIMIT = f"{MAX_FILE_BYTES // 2**10} KiB"


def reduced(
    captured: FalseDone, trees: Sequence[str], checkout: Repository, progress: Progress
) -> tuple[FalseDone, Replayed]:
    """With what came of its replay, which is no rejection if no case could be made."""
    today = CurrentContract(checkout.root)
    specs = today.contract.checks.values()
    outside = {"pr", "ci", "http"} - {spec.kind for spec in specs if not reads_outside(spec)}
    if not (causes := tuple(cause for cause in captured.causes if cause.check not in outside)):
        return captured, unreplayable("it was rejected only for the state of a forge or a deployed site")
    captured = _with_fewest_events(replace(captured, causes=causes), checkout)
    files, best = _Files(captured, trees, checkout), None
    check_files = CurrentFiles(checkout).check_files(today.contract, kinds_for(captured))
    for case in files.candidates(today.words(kinds_for(captured)), check_files):
        progress.step(f"replaying it with {plural(len({*case.base, *case.work}), 'file')}")
        replayed = replay_false_done(case, checkout, progress)
        if best is None or len(replayed.causes) >= len(best[1].causes):
            best = case, replayed
        if set(map(_exactly, causes)) <= set(map(_exactly, replayed.causes)):
            break
    if best is None or (files.too_large and best[1].outcome is not ReplayOutcome.REJECTED):
        tried = f". With fewer: {best[1].summary}" if best else ""
        return captured, unreplayable(f"the files that it may need come to more than {_LIMIT}{tried}")
    case, replayed = best
    if replayed.outcome is not ReplayOutcome.REJECTED and files.left_out:
        lacking = f"It lacks {some_of(sorted(files.left_out))}, as a case holds only UTF-8 text, up to {_LIMIT}"
        return case, replace(replayed, summary=f"{replayed.summary}. {lacking}")
    held = set(map(identity, replayed.causes))
    kept = tuple(each for each in causes if identity(each) in held) or causes
    return replace(case, causes=kept, by_checks=replayed.by_checks), replayed


def _exactly(cause: RejectionCause) -> tuple[str, ...]:
    """A test has to fail in the very same words, since it may also fail for want of a file that was left out."""
    return (*identity(cause), re.sub(r"0x\w+", "", cause.message) if cause.test else "")


def _with_fewest_events(case: FalseDone, checkout: Repository) -> FalseDone:
    """An event stays only if some claim is heard otherwise without it."""

    def rulings(trial: FalseDone) -> list[tuple[str, bool, bool]]:
        heard = (each.ruling for each in claim_audit_of(trial, checkout).heard)
        return [(each.rule, each.holds, each.refutes) for each in heard]

    wanted = rulings(case)
    for event in case.events:
        trial = replace(case, events=tuple(each for each in case.events if each is not event))
        case = trial if rulings(trial) == wanted else case
    return case


class _Files:
    def __init__(self, captured: FalseDone, trees: Sequence[str], checkout: Repository) -> None:
        self._captured, self._checkout = captured, checkout
        self._changed = {*captured.base, *captured.work}
        self._blobs = {path: blob for path, blob in _surviving(checkout, trees).items() if path not in self._changed}
        self._scrubber, self._texts = Scrubber(checkout.root), dict[str, Lines]()
        self.too_large, self.left_out = False, set[str]()

    def candidates(self, commands: str, check_files: set[str]) -> Iterator[FalseDone]:
        """The smallest first."""
        everything = {*self._blobs, *self._changed}
        needs, causes = Dependencies(everything), self._captured.causes
        named = {path for cause in causes for path in (cause.path, cause.test.partition("::")[0])} & everything
        seeds = named | needs.named_in_commands(commands) | (check_files & everything)

        def choices() -> Iterator[set[str]]:
            if kinds_for(self._captured) <= {"diff", "git", "internal"}:
                yield named or self._changed
            elif named:
                yield needs.closure(seeds, self._read)
            stems = {posixpath.basename(path).partition(".")[0] for path in self._changed} - {""}
            tests = {path for path in named_as_tests(everything) if any(stem in path for stem in stems)}
            yield needs.closure(seeds | self._changed | tests, self._read)
            yield {path for path in everything if role_of(path) is not Role.DOCS} | self._changed

        tried: list[set[str]] = []
        for chosen in choices():
            if chosen not in tried:
                tried.append(chosen)
                case = self._holding(chosen)
                self.too_large |= case is None
                yield from [case] if case else []

    def _read(self, paths: Collection[str]) -> dict[str, Lines]:
        """Of a changed file, both sides together."""
        unread = {path: self._blobs[path] for path in paths if path in self._blobs and path not in self._texts}
        self._texts |= texts_of(self._checkout, unread, self._scrubber)
        base, work = self._captured.base, self._captured.work
        both = {path: (*base.get(path, ()), *(work.get(path) or ())) for path in paths if path in self._changed}
        return {path: self._texts[path] for path in paths if path in self._texts} | both

    def _holding(self, paths: set[str]) -> FalseDone | None:
        captured, unchanged = self._captured, paths & self._blobs.keys()
        # Some of it may be binary, and is then left out.
        if sum(min(self._blobs[path].size, MAX_FILE_BYTES) for path in unchanged) > 20 * MAX_FILE_BYTES:
            return None
        base = self._read(unchanged) | {path: lines for path, lines in captured.base.items() if path in paths}
        self.left_out |= unchanged - base.keys()
        work = {path: lines for path, lines in captured.work.items() if path in paths}
        executable = {*captured.executable, *(path for path in unchanged if self._blobs[path].executable)}
        if size_of(base, work) > MAX_FILE_BYTES:
            return None
        kept = tuple(sorted(executable & {*base, *work}))
        return replace(captured, base=dict(sorted(base.items())), work=work, executable=kept)


def _surviving(checkout: Repository, trees: Sequence[str]) -> dict[str, Blob]:
    """After a `gc` or a squash, a later tree stands in for the base. The replay shows whether it will do."""
    if not trees:
        return {}
    for tree in trees:
        if not checkout.attempt("rev-list", "--objects", "--quiet", f"{tree}^{{tree}}").code:
            return blobs_in(checkout, tree)
    if checkout.head is None:
        raise UnavailableError("the base of that work is no longer in this repository")
    return blobs_in(checkout, checkout.head)
