import shlex
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path

from couldfail.cli.arguments import located
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.incidents import history_lines, in_brief, in_full, overdue_lines, rows, similar_lines
from couldfail.core.errors import UsageError
from couldfail.core.text import inert
from couldfail.pipeline.fixtures.folder import fixtures_in, overdue, root_of, status_of
from couldfail.pipeline.incidents import actions, disputes
from couldfail.pipeline.incidents.events import Act
from couldfail.pipeline.incidents.evidence import open_evidence
from couldfail.pipeline.incidents.similar import similar_to
from couldfail.pipeline.incidents.state import Status
from couldfail.pipeline.incidents.store import reading, writing
from couldfail.workspace.project import deciding_project, project_at


def run(arguments: Namespace) -> int:
    if arguments.action in ("fixture", "replay"):
        from couldfail.cli.commands.incident_replay import fixture, replay

        return fixture(arguments) if arguments.action == "fixture" else replay(arguments)
    commands = {"add": _add, "list": _list, "show": _show, "retract": _retract, "dispute": _dispute}
    return commands.get(arguments.action, _decide)(arguments)


def _add(arguments: Namespace) -> int:
    texts = (arguments.title, " ".join(arguments.words), arguments.symptom, arguments.details, *arguments.observed[:1])
    title, *rest = [text for text in texts if text and text.strip()] or [""]
    details = "\n".join(text for text in rest if text not in arguments.observed)
    with writing(deciding_project(arguments.folder), arguments.actor) as store:
        incident = actions.report(
            store, title, name=arguments.id, details=details, observed=arguments.observed, inferred=arguments.inferred
        )
    similar = similar_to(incident, store.state.incidents.values())
    fields = in_full(incident) | {"similar": [in_brief(each) for each in similar]}
    return _answer(arguments, fields, (incident.id, *similar_lines(similar)))


def _list(arguments: Namespace) -> int:
    project = project_at(arguments.folder)
    if project.repository is None and not project.state.exists():
        raise UsageError(f"{arguments.folder.resolve()} is not in a git repository, and has no incidents of its own")
    with reading(project) as store:
        known = sorted(store.state.incidents.values(), key=lambda each: (bool(each.report.capture), -each.report.entry))
    fixtures = fixtures_in(root_of(project, arguments.folder))
    found = [each for each in known if arguments.status in (None, status_of(each, fixtures))]
    late = overdue(found, fixtures)
    nothing = f"No incident is {arguments.status or 'recorded'}."
    fields = {"project": project.name, "incidents": [in_brief(each, fixtures) for each in found]}
    lines = [*rows(found, fixtures), *overdue_lines(late)] or [nothing]
    return _answer(arguments, fields | {"without_fixture": [each.id for each in late]}, lines)


def _show(arguments: Namespace) -> int:
    with reading(arguments.folder) as store:
        incident = store.require(arguments.id)
    fixtures = fixtures_in(root_of(store.project, arguments.folder))
    return _answer(arguments, in_full(incident, fixtures), history_lines(incident, fixtures))


def _decide(arguments: Namespace) -> int:
    act = Act.DISMISSED if arguments.action == "dismiss" else Act.CLOSED
    with writing(deciding_project(arguments.folder), arguments.actor) as store:
        refusal = actions.decide(store, arguments.id, act, _receipt(arguments), _reason(arguments))
        incident = store.require(arguments.id)
    similar = similar_to(incident, store.state.incidents.values()) if act is Act.DISMISSED else []
    if refusal:
        lines = [f"{incident.id} stays {incident.status}: {refusal.summary}", f"  Next: {refusal.next}"]
    else:
        receipt = incident.decision and incident.decision.receipt
        lines = [f"{incident.id} is {incident.status}, on the {receipt.name}: {receipt.summary}"] if receipt else []
    fields = in_full(incident) | {"refused": refusal, "similar": [in_brief(each) for each in similar]}
    _answer(arguments, fields, (*lines, *similar_lines(similar)))
    return refusal.verdict.exit_code if refusal else 0


def _retract(arguments: Namespace) -> int:
    with writing(deciding_project(arguments.folder), arguments.actor) as store:
        before = store.require(arguments.id)
        original = actions.retract(
            store,
            before.id,
            _reason(arguments),
            entry=arguments.entry,
            file=_receipt(arguments),
            observed=arguments.observed,
            inferred=arguments.inferred,
        )
        incident = store.require(before.id)
    where = f"stays {incident.status}" if incident.status is before.status else "is open again"
    lines = [f"The retraction stands beside entry {original.entry} ({original.event}). {incident.id} {where}."]
    if original.event is Act.REPORTED and incident.status is Status.OPEN:
        lines.append("Only a supported no-repro dismisses it, and only a supported fix or cause closes it.")
    return _answer(arguments, in_full(incident), lines)


def _dispute(arguments: Namespace) -> int:
    with reading(arguments.folder) as store:
        incident, home = store.find(arguments.id), store.project
        file = located(arguments, Path(arguments.id))
        if incident or not (file.is_file() or "/" in arguments.id or file.suffix == ".json"):
            receipt = disputes.verdict_of(store.require(arguments.id))
        else:
            opened = open_evidence(file)
            receipt, home = opened.evidence, disputes.home_of(opened, arguments.folder)
    with writing(home, arguments.actor) as store:
        disputes.dispute(store, receipt, _reason(arguments))
        held = store.state.holding(receipt)
    lines = [f"The {receipt.name} is disputed.", *(f"{each.id} is {each.status}." for each in held)]
    lines.append(f"  Next: Settle it with `couldfail receipt rerun {shlex.quote(receipt.path)}`.")
    first = next((each for each in held if incident is None or each.id == incident.id), None)
    fields = in_full(first) if first else {"id": None, "status": None, "disputed": True}
    return _answer(arguments, fields | {"receipt": receipt.path}, lines)


def _reason(arguments: Namespace) -> str:
    return " ".join((*arguments.words, arguments.reason or "")).strip()


def _receipt(arguments: Namespace) -> Path | None:
    return located(arguments, arguments.receipt) if arguments.receipt else None


def _answer(arguments: Namespace, fields: Mapping[str, object], lines: Iterable[str]) -> int:
    if arguments.json:
        print_json(fields)
    else:
        print(*map(inert, lines), sep="\n")
    return 0
