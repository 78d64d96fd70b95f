"""The `file` check: reads each artefact itself, so it needs no control."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from couldfail.checks.context import CheckContext
from couldfail.checks.file.age import why_old, written
from couldfail.checks.file.content import TooLargeError, UnreadError, WrongError, size_in_words
from couldfail.checks.file.examine import examine
from couldfail.checks.file.paths import artefact, names_for, plain_name
from couldfail.checks.file.schemas import HeldSchema
from couldfail.core.contract import as_tuple
from couldfail.core.kinds.file import FileSpec
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import one_line, plural, some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.workspace.temporary import temporary_prefix

_MAX_LISTED = 100


def check(check_id: str, spec: FileSpec, context: CheckContext) -> Evaluation:
    context.progress.step(f"{check_id}: reading")
    with tempfile.TemporaryDirectory(prefix=temporary_prefix()) as spare:
        inspection = _Inspection(spec, context, Path(spare))
        inspection.run()
    return inspection.evaluation()


class _Inspection:
    def __init__(self, spec: FileSpec, context: CheckContext, spare: Path) -> None:
        self._spec, self._context, self._spare = spec, context, spare
        self._patterns = [plain_name(path, context.repository.root) for path in as_tuple(spec.path)]
        self._schema: HeldSchema | None = None
        self._files: list[dict[str, Any]] = []
        self._wrong: list[Finding] = []
        self._gaps: list[Gap] = []

    def run(self) -> None:
        if self._spec.schema is not None:
            with self._about(self._patterns[0]):
                self._schema = HeldSchema(self._spec.schema, self._context)
        for pattern in self._patterns:
            with self._about(pattern):
                ages = [self._inspect(name) for name in names_for(pattern, self._context)]
                # Earlier runs' files may lie beside the new one.
                if all(ages):
                    advice = "Produce it again. If it only has to be there, the contract can say produced = false."
                    self._gaps.append(Gap(Reason.STALE, str(ages[0]), advice))

    def _inspect(self, name: str) -> str | None:
        """Says why the file is too old, if it is."""
        old = None
        with self._about(name):
            found = artefact(name, self._context, self._spare)
            old = (
                why_old(found, self._context)
                if self._spec.must_be_new(in_task=self._context.opened is not None)
                else None
            )
            facts = {"path": name, "source": "tree" if found.in_tree else "checkout", "written": written(found)}
            self._files.append(facts)
            examine(found, self._spec, self._schema, facts, self._spare, self._context.deadline)
        return old and f"{name} {old}"

    @contextmanager
    def _about(self, name: str) -> Iterator[None]:
        try:
            yield
        except WrongError as error:
            self._wrong.append(Finding("artefact-wrong", Level.BLOCK, name, None, one_line(str(error), 240)))
        except TooLargeError as error:
            advice = 'Check it with a command, or set format = "binary" to leave it unparsed.'
            self._gaps.append(Gap(Reason.PARTIAL, f"{name} is there, but {error}", advice))
        except (UnreadError, OSError) as error:
            why = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
            self._gaps.append(Gap(Reason.UNAVAILABLE, one_line(f"{name} {why}", 300), "Repair that, then try again."))

    def evaluation(self) -> Evaluation:
        findings, gaps = self._wrong[:_MAX_LISTED], self._gaps
        if self._schema:
            message = "the work changed this schema; its version from before the work was used"
            findings += [
                Finding("schema-edited", Level.NOTICE, path, None, message) for path in sorted(self._schema.edited)
            ]
            if self._schema.only_in_work and self._context.trusted:
                own = some_of(sorted(self._schema.only_in_work))
                advice = "Commit the schema on the base, or hold it with `task open`."
                gaps = [*gaps, Gap(Reason.BLIND, f"its schema {own} was not there before the work", advice)]
        if self._wrong:
            first, others = self._wrong[0], len(self._wrong) - 1
            summary = f"{first.path} {first.message}" + (f" (and {plural(others, 'other file')})" if others else "")
            observation = Observation(False, summary, f"Produce {first.path} as the contract asks.")
        else:
            unread = any(gap.reason is Reason.UNAVAILABLE for gap in gaps)
            observation = Observation(None if unread else True, "" if gaps else self._summary(), gaps=tuple(gaps))
        evidence: dict[str, Any] = {"files": self._files[:_MAX_LISTED], "count": len(self._files)}
        if len(self._files) == 1:
            evidence |= {key: self._files[0][key] for key in ("path", "sha256", "bytes") if key in self._files[0]}
        return Evaluation(observation, Control(Outcome.DIRECT), tuple(findings), evidence, executed=bool(self._files))

    def _summary(self) -> str:
        spec, first = self._spec, self._files[0]
        size = size_in_words(sum(facts["bytes"] for facts in self._files))
        if len(self._files) > 1:
            said = [f"{some_of(self._patterns)}: {plural(len(self._files), 'file')}", size]
        else:
            form = f" of {first['format']}" if first["format"] not in (None, "binary") else ""
            said = [f"{first['path']} has {size}{form}"]
            said += [plural(first["records"], "record")] if "records" in first else []
        asked = {"schema": spec.schema is not None, "digest": spec.sha256, "text": spec.contains or spec.matches}
        held = [name for name, wanted in asked.items() if wanted]
        return ", ".join(said) + (f", with the expected {' and '.join(held)}" if held else "")
