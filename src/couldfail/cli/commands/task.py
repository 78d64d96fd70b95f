import os
import sys
from argparse import Namespace
from collections.abc import Iterator

import msgspec

from couldfail.cli.arguments import located
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render.as_json import print_json
from couldfail.core.errors import UsageError
from couldfail.core.plain_words import RUNGS
from couldfail.core.secrets import mask
from couldfail.core.text import inert, one_line
from couldfail.ledger.keys import PublicKey, load_public_keys
from couldfail.ledger.store import Ledger
from couldfail.tasks.status import TaskState, is_same_work, require_task, standing_of
from couldfail.verification.stored_tasks import tasks_in
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot


def run(arguments: Namespace) -> int:
    actions = {"open": _open, "list": _list, "show": _show, "record": _record, "close": _close}
    return actions[arguments.action](arguments)


def _open(arguments: Namespace) -> int:
    from couldfail.agents.owner_commands import agent_shell
    from couldfail.tasks.opening import Opening, open_task

    opening = Opening(
        folder=arguments.folder,
        id=arguments.id,
        contract=arguments.contract and located(arguments, arguments.contract),
        goal=arguments.goal.strip(),
        intent=arguments.intent,
        base=arguments.base,
        after=tuple(arguments.after),
        by_agent=agent_shell(Repository(arguments.folder)),
        signers=_signers(arguments),
    )
    with progress_on_stderr() as progress:
        task = open_task(opening, progress)
    if arguments.json:
        return _show(arguments)
    contract = "no contract, so the detected tests and the diff" if task.contract is None else "its contract pinned"
    how = f"Judge it with `couldfail verify --task {task.id}`."
    how += " Only a receipt of its signers closes it." if task.signers else ""
    print(inert(f"Opened {task.id} on {task.base[:12]}, with {contract}. {how}"))
    print("Without --task, `verify` judges by the base's contract, and its receipt does not close the task.")
    if task.by_agent:
        print(
            inert(f"This is an agent's shell ({task.by_agent}), so hooks use the task only if COULDFAIL_TASK names it.")
        )
    return 0


def _list(arguments: Namespace) -> int:
    repository = Repository(arguments.folder)
    with Ledger(repository.state, repository.project) as ledger:
        standings = [standing_of(ledger, task) for task in tasks_in(ledger)]
    if arguments.json:
        print_json({"project": repository.project, "tasks": standings})
        return 0
    width = max((len(standing.id) for standing in standings), default=0)
    for each in standings:
        cells = (
            each.id.ljust(width),
            _state(each).ljust(18),
            f"{each.verdict or 'no verdict':<12}",
            one_line(each.goal, 80),
        )
        print(inert("  ".join(cells).rstrip()))
    if not standings:
        print("No task has been opened yet.")
    return 0


def _show(arguments: Namespace) -> int:
    repository = Repository(arguments.folder)
    with Ledger(repository.state, repository.project) as ledger:
        task = require_task(ledger, arguments.id)
        standing, history = standing_of(ledger, task), ledger.entries(task=task.id)
    stale = standing.tree is not None and not is_same_work(repository, task, standing.tree, snapshot(repository).tree)
    contract = task.contract and mask(task.contract)
    if arguments.json:
        more = {"stale": stale, "contract": contract, "held": task.held, "history": history}
        print_json(msgspec.structs.asdict(standing) | more)
        return 0
    lines = [*_facts(standing, stale=stale), *(f"held: {name}" for name in task.held)]
    lines += ["", "contract:", *(f"  {line}" for line in contract.splitlines())] if contract else []
    lines += ["", *(f"{entry.time}  {entry.verdict or entry.kind:<12}  {entry.summary}" for entry in reversed(history))]
    print(*map(inert, lines), sep="\n")
    return 0


def _record(arguments: Namespace) -> int:
    from couldfail.tasks.recording import Recording, record_verdict

    words, given = list(arguments.words), [arguments.task, arguments.stage, arguments.verdict]
    if not given[0] and len(words) < given.count(None):
        given[0] = os.environ.get("COULDFAIL_TASK") or None
    task, stage, word = (value or (words.pop(0) if words else None) for value in given)
    if not (task and stage and word):
        raise UsageError("give a task, a stage and a verdict: task record ID STAGE VERDICT --actor NAME --reason TEXT")
    # Else `PASS PENDING --reason …` would be recorded as a pass.
    if words and arguments.reason is not None:
        raise UsageError(f"{one_line(words[0], 60)!r} is one word too many: a verdict is one word, such as NOT_DONE")
    recording = Recording(
        folder=arguments.folder,
        task=task,
        stage=stage,
        word=word,
        actor=arguments.actor,
        reason=arguments.reason or " ".join(words),
        commit=arguments.commit,
        author=arguments.author,
        seconds=arguments.took,
        batch=arguments.batch,
    )
    with progress_on_stderr() as progress:
        record = record_verdict(recording, progress)
    if arguments.json:
        facts = {key: getattr(record, key) for key in ("actor", "reason", "tree", "commit")}
        print_json({"task": task, "stage": record.name, "verdict": record.word} | facts)
    else:
        print(inert(f"Recorded {record.word} on {record.name} of {task}, by {one_line(record.actor, 60)}."))
    return 0


def _close(arguments: Namespace) -> int:
    from couldfail.tasks.closing import close_task

    override = arguments.override and arguments.override.strip()
    if override is not None:
        from couldfail.agents.owner_commands import refuse_agents

        if not override:
            raise UsageError("--override needs a reason in words")
        refuse_agents(Repository(arguments.folder), "close a task by override")
    with progress_on_stderr() as progress:
        standing, refusal = close_task(arguments.folder, arguments.id, override, progress, _signers(arguments))
    if arguments.json:
        print_json(msgspec.structs.asdict(standing) | {"refused": refusal and refusal.why})
    elif not refusal:
        print(*map(inert, _facts(standing, stale=False)), sep="\n")
    if refusal:
        outcome = "stays open" if standing.state == "open" else "is not vouched for"
        print(inert(f"couldfail: task {standing.id} {outcome}: {refusal.why}"), file=sys.stderr)
    return refusal.verdict.exit_code if refusal else 0


def _signers(arguments: Namespace) -> tuple[PublicKey, ...]:
    return tuple(key for file in arguments.signer for key in load_public_keys(located(arguments, file)))


def _state(standing: TaskState) -> str:
    return "closed by override" if standing.override else standing.state


def _facts(standing: TaskState, *, stale: bool) -> Iterator[str]:
    verdict = standing.verdict and f"{standing.verdict}{', for another tree' if stale else ''}"
    rows = {
        "goal": standing.goal,
        "override": standing.override,
        "verdict": verdict or "none yet",
        "evidence": standing.rung and RUNGS[standing.rung],
        "receipt": standing.receipt,
        "intent": standing.intent,
        "base": standing.base[:12] + (f" on {standing.branch}" if standing.branch else ""),
        "after": ", ".join(standing.after),
        "opened": standing.opened + (", from an agent's shell" if standing.opened_by_agent else ""),
        "closed": standing.closed,
    }
    yield f"{standing.id}: {_state(standing)}"
    yield from (f"{name}: {value}" for name, value in rows.items() if value)
