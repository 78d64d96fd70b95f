import os
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from couldfail.cli.arguments import located
from couldfail.cli.render.as_json import print_json
from couldfail.cli.render.lessons import facts, history_lines, in_brief, in_full, rows
from couldfail.core.errors import UsageError
from couldfail.core.text import inert
from couldfail.core.verdict import Verdict
from couldfail.pipeline.lessons.export import packed, read_parcel, unpack
from couldfail.pipeline.lessons.injection import injection_for
from couldfail.pipeline.lessons.schema import Act, ApprovalResult, Eval, written
from couldfail.pipeline.lessons.state import LessonState, Status
from couldfail.pipeline.lessons.store import reading, writing
from couldfail.workspace.git import Repository


def run(arguments: Namespace) -> int:
    if arguments.action == "inject":
        return _inject(arguments)
    commands = {"add": _add, "list": _list, "show": _show, "edit": _edit, "approve": _approve, "retire": _retire}
    return (commands | {"export": _export, "import": _import})[arguments.action](
        arguments, Repository(arguments.folder)
    )


def _add(arguments: Namespace, repository: Repository) -> int:
    drafted, source = ("", ""), None
    if arguments.incident is not None:
        from couldfail.pipeline.incidents.store import reading as reading_incidents
        from couldfail.pipeline.lessons.approval import draft_from

        with reading_incidents(arguments.folder) as incidents:
            incident = incidents.require(arguments.incident)
        drafted, source = draft_from(incident), incident.id
    symptom, fix = _words(arguments, *drafted)
    for name, text in (("symptom", symptom), ("fix", fix)):
        if not text:
            why = f"{source} does not tell the {name}" if source else f"a lesson's {name} is empty"
            raise UsageError(f"{why}: give --{name} TEXT")
    lesson = written(symptom, fix, tuple(arguments.agent), _eval(arguments, repository, None), source)
    with writing(repository, arguments.actor) as store:
        standing = store.append(Act.ADDED, store.next_id, lesson)
    return _answer(arguments, in_full(standing), (standing.id, *(facts(standing) if source else ()), _next(standing)))


def _list(arguments: Namespace, repository: Repository) -> int:
    with reading(repository) as store:
        found = [each for each in reversed(store.lessons) if arguments.status in (None, each.status)]
    fields = {"project": repository.project, "lessons": [in_brief(each) for each in found]}
    return _answer(arguments, fields, rows(found) if found else [f"No lesson is {arguments.status or 'recorded'}."])


def _show(arguments: Namespace, repository: Repository) -> int:
    with reading(repository) as store:
        standing = store.require(arguments.id)
    lines = (f"{standing.id} ({standing.status})", *facts(standing), *history_lines(standing))
    return _answer(arguments, in_full(standing), lines)


def _edit(arguments: Namespace, repository: Repository) -> int:
    if arguments.all_agents and arguments.agent:
        raise UsageError("give --agent or --all-agents, not both")
    with writing(repository, arguments.actor) as store:
        before = store.require(arguments.id)
        old = before.lesson
        agents = () if arguments.all_agents else tuple(arguments.agent) or old.agents
        named = _eval(arguments, repository, old.eval)
        lesson = written(*_words(arguments, old.symptom, old.fix), agents, named, old.incident)
        if lesson == old:
            return _answer(arguments, in_full(before), [f"Nothing was changed. {before.id} stays {before.status}."])
        standing = store.append(Act.EDITED, before.id, lesson)
    withdrawn = ", and its approval is withdrawn" if before.status is Status.ACTIVE else ""
    return _answer(arguments, in_full(standing), (f"{standing.id} is edited{withdrawn}.", _next(standing)))


def _approve(arguments: Namespace, repository: Repository) -> int:
    from couldfail.agents.owner_commands import refuse_agents
    from couldfail.cli.progress import progress_on_stderr
    from couldfail.pipeline.lessons.approval import approve_by_eval, approve_untried, standing_refusal

    with writing(repository, arguments.actor) as store:
        standing = store.require(arguments.id)
        if refusal := standing_refusal(standing):
            return _decided(arguments, standing, refusal)
        old = standing.lesson
        named = _eval(arguments, repository, old.eval)
        if arguments.no_eval is not None:
            if arguments.eval:
                raise UsageError("give --eval or --no-eval, not both")
            refuse_agents(repository, "approve a lesson without an eval")
            return _decided(arguments, *approve_untried(store, standing.id, arguments.no_eval))
        if named and old.eval and not old.eval.foreign and named.run != old.eval.run:
            raise UsageError(f"{standing.id} names another eval: change that with `couldfail lesson edit --eval CMD`")
        if named != old.eval:
            lesson = written(old.symptom, old.fix, old.agents, named, old.incident)
            store.append(Act.EDITED, standing.id, lesson, "its eval was set at approval")
    with progress_on_stderr() as progress:
        standing, finding = approve_by_eval(repository, standing.id, arguments.actor, progress)
    return _decided(arguments, standing, finding)


def _decided(arguments: Namespace, standing: LessonState, finding: ApprovalResult) -> int:
    lines = [f"{standing.id} is {standing.status}: {finding.summary}"]
    if finding.verdict is not Verdict.SUPPORTED:
        lines += [*(f"  log: {log}" for log in finding.logs[-1:]), f"  Next: {finding.next}"]
    _answer(arguments, in_full(standing) | asdict(finding), lines)
    return finding.verdict.exit_code


def _inject(arguments: Namespace) -> int:
    given = injection_for(lambda: Repository(arguments.folder), arguments.agent)
    if arguments.json:
        lessons = [{"id": name} | asdict(lesson) for name, lesson in given.lessons.items()]
        print_json({"text": given.text, "lessons": lessons, "left_out": given.left_out})
    elif given.text:
        print(given.text)
    return 0


def _retire(arguments: Namespace, repository: Repository) -> int:
    with writing(repository, arguments.actor) as store:
        standing = store.require(arguments.id)
        if standing.status is not Status.RETIRED:
            standing = store.append(Act.RETIRED, standing.id, standing.lesson, arguments.reason)
    return _answer(arguments, in_full(standing), [f"{standing.id} is retired."])


def _export(arguments: Namespace, repository: Repository) -> int:
    from couldfail.agents.owner_commands import refuse_agents

    refuse_agents(repository, "export a lesson")
    file = None if arguments.file in (None, Path("-")) else (arguments.folder / arguments.file).absolute()
    with writing(repository, arguments.actor) as store:
        standing = store.require(arguments.id)
        parcel = packed(store, standing)
        if file:
            try:
                with file.open("xb") as opened:
                    opened.write(msgspec.json.format(msgspec.json.encode(parcel)) + b"\n")
            except OSError as error:
                raise UsageError(f"cannot write {file}: {error.strerror}") from error
        store.append(Act.EXPORTED, standing.id, standing.lesson)
    if file is None:
        print_json(parcel)
        return 0
    return _answer(arguments, {"id": standing.id, "file": str(file)}, [f"{standing.id} is written to {file}."])


def _import(arguments: Namespace, repository: Repository) -> int:
    parcel = read_parcel(Path("/dev/stdin") if arguments.file == Path("-") else located(arguments, arguments.file))
    with writing(repository, arguments.actor) as store:
        standing = unpack(store, parcel)
    return _answer(arguments, in_full(standing), (standing.id, *facts(standing), _next(standing)))


def _words(arguments: Namespace, symptom: str, fix: str) -> tuple[str, str]:
    return symptom if arguments.symptom is None else arguments.symptom, fix if arguments.fix is None else arguments.fix


def _eval(arguments: Namespace, repository: Repository, old: Eval | None) -> Eval | None:
    flags = {
        "lower_is_better": arguments.lower,
        "repeat": arguments.repeat,
        "timeout": arguments.timeout,
        "env": arguments.env and tuple(arguments.env),
    }
    given = {name: value for name, value in flags.items() if value is not None}
    if arguments.eval:
        inner = os.path.relpath(arguments.folder.resolve(), repository.root.resolve())
        command = {"run": arguments.eval.strip(), "dir": "" if inner == "." else inner, "foreign": False}
        return replace(old or Eval(run=""), **command, **given)
    if given and old is None:
        raise UsageError("--lower-is-better, --repeat, --timeout and --env go with an eval: give --eval CMD")
    return old and replace(old, **given)


def _next(standing: LessonState) -> str:
    if event := standing.rejection:
        return f"  These words were rejected in entry {event.entry}, so nothing can activate them."
    flags = " --eval CMD" if standing.lesson.eval is None or standing.lesson.eval.foreign else ""
    return f"  Next: No agent gets it before `couldfail lesson approve {standing.id}{flags}`."


def _answer(arguments: Namespace, fields: Mapping[str, object], lines: Iterable[str]) -> int:
    if arguments.json:
        print_json(fields)
    else:
        print(*map(inert, lines), sep="\n")
    return 0
