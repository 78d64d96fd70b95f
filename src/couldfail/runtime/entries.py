"""A run as an entry of the ledger. It has no verdict, tree or receipt, so nothing takes it for a verified change."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from couldfail.core.errors import UnavailableError
from couldfail.core.text import plural
from couldfail.event_log import write_note
from couldfail.ledger.store import Ledger
from couldfail.runtime.plain import line, shown
from couldfail.runtime.record import RunRecord, RunStatus, Step
from couldfail.runtime.results import Proof, ToolResult
from couldfail.workspace.project import project_at

KIND = "run"
VERSION = "1"
MAX_STEPS = 50


def write_run(
    folder: Path, name: str, task: str | None, record: RunRecord, standing: tuple[RunStatus, str], proof: Proof | None
) -> None:
    steps, (status, why) = record.steps, standing
    counts = {
        "failed model call": sum(step.kind == "model" and step.error is not None for step in steps),
        "fallback": sum(step.kind == "fallback" for step in steps),
    }
    besides = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    summary = f"{line(name, 100)}: {status}{besides and f' ({besides})'}: {line(why, 300)}"
    data = {
        "version": VERSION,
        "id": record.id,
        "name": line(name, 100),
        "status": str(status),
        "why": line(why),
        "goal": json.dumps(asdict(proof)) if proof else "",
        "step_count": str(len(steps)),
        "steps": json.dumps([_stored(number, steps[number]) for number in _kept(steps)], ensure_ascii=False),
    }
    try:
        project = project_at(folder)
        with Ledger(project.state, project.name) as ledger:
            write_note(ledger, KIND, summary, data, task=task)
    except OSError as error:
        raise UnavailableError(f"the run could not be written to the ledger: {error}") from error


def _kept(steps: tuple[Step, ...]) -> list[int]:
    """The last ten, then failures and fallbacks, then the newest of the rest."""

    def rank(number: int) -> tuple[bool, bool, int]:
        return number >= len(steps) - 10, steps[number].error is not None or steps[number].kind == "fallback", number

    return sorted(sorted(range(len(steps)), key=rank)[-MAX_STEPS:])


def _stored(number: int, step: Step) -> dict[str, Any]:
    facts: dict[str, Any] = {"number": number + 1, "kind": step.kind, "name": line(step.name, 100)}
    output = step.output
    if isinstance(output, ToolResult):
        facts |= {"status": output.status, "path": output.path and line(output.path, 200), "sha256": output.sha256}
        output = output.value
    return facts | {"substantive": step.substantive, "error": step.error, "output": shown(output)}
