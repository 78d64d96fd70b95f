"""What an MCP call is judged by. The caller is usually the worker, so it may add demands and never remove one."""

from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from couldfail.agents.mcp_calls import Done, ServerSetup, Verify
from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.contract import FILE_NAME
from couldfail.core.errors import UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import Report
from couldfail.core.verdict import Verdict
from couldfail.gate.context import GateContext, current_task, task_of_branch
from couldfail.gate.head_moves import anchored_at, follow_head
from couldfail.verification.job import verify
from couldfail.verification.request import Request, choose_contract
from couldfail.verification.with_transcript import verify_claims, with_intent
from couldfail.workspace.base import Base, choose_base
from couldfail.workspace.git import Repository
from couldfail.workspace.quick_fingerprint import checkouts_around
from couldfail.workspace.snapshot import snapshot


class CallScope(Struct, frozen=True, kw_only=True):
    work: str
    bases: tuple[Base, ...]
    """The work has to hold against each. The contract is the first one's."""
    intent: str | None
    claims_refactor: bool
    notices: tuple[str, ...]


def set_up(folder: Path, base: str | None, intent: str | None, *, supervisor: bool) -> ServerSetup:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    folder, start = folder.resolve(), None
    if base is not None or checkouts_around(str(folder)):
        repository = Repository(folder)
        # Resolved now, since the worker can move a branch.
        base = None if base is None else choose_base(repository, "", base).id
        start = anchored_at(repository, _tree_of(repository, repository.head)) if repository.head else None
    return ServerSetup(
        folder=str(folder), task=current_task(), base=base, intent=intent, supervisor=supervisor, start=start
    )


def context_for(setup: ServerSetup, directory: str, task: str | None) -> GateContext:
    home = Path(setup.folder)
    repository = Repository(home / directory)
    if directory and not setup.supervisor:
        # Another repository would bring another contract, with commands of its own.
        if not checkouts_around(setup.folder):
            if not repository.root.resolve().is_relative_to(home):
                raise UsageError(f"{repository.root} is outside {home}, where this server was started")
        elif repository.common_dir != Repository(home).common_dir:
            raise UsageError(f"{repository.root} is no worktree of the repository at {home}, which this server judges")
    return GateContext(repository, task or setup.task or task_of_branch(repository))


def scope_for(setup: ServerSetup, call: Done | Verify, context: GateContext) -> CallScope:
    repository = context.repository
    own = setup.task or task_of_branch(repository)
    if own and context.task != own and not setup.supervisor:
        raise UsageError(f"this server judges task {own}, not {context.task}")
    if context.pinned and context.pinned.by_agent and not (own or setup.supervisor):
        raise UsageError(f"task {context.task} was opened from an agent's shell, so COULDFAIL_TASK has to name it")
    head = repository.require_commit()
    repository.require_settled()
    work = snapshot(repository).tree
    scope = partial(CallScope, work=work, claims_refactor=call.intent == "refactor")
    if context.pinned:
        base = choose_base(repository, work, context.pinned.base)
        ignored = ("`base` has no effect, as the task has pinned one",) if call.base else ()
        asked = call.intent if setup.supervisor or call.intent == "fix" else None
        return scope(bases=(base,), intent=asked or setup.intent, notices=ignored)
    named = choose_base(repository, work, call.base) if call.base else None
    named = named and Base(named.id, named.tree, f"{call.base}, which the caller named")
    if setup.supervisor:
        base = named or choose_base(repository, work, setup.base)
        return scope(bases=(base,), intent=call.intent or setup.intent, notices=())

    notices = []
    usual = choose_base(repository, work, setup.base)
    if setup.base is None and (since_start := _before_own_commits(setup, repository, usual, work)):
        usual = since_start
    elif isinstance(call, Done) and setup.start and (head, work) == (setup.start.head, setup.start.base):
        notices.append("nothing has changed since the server started")
        if named is None and setup.base is None and usual.source.startswith(("HEAD~1", "the empty tree")):
            # A guess that would certify the last commit for an agent that did nothing.
            usual = Base(head, work, "HEAD; if the work was committed earlier, name its `base`")
    bases: tuple[Base, ...] = (usual,)
    if named and named.tree != usual.tree:
        _require_one_contract(context, usual, named, work)
        bases = (usual, named)
    # The other intents let weaker evidence do.
    intent = "fix" if call.intent == "fix" else setup.intent
    if call.intent and call.intent != intent:
        effect = (
            "has no effect but to make a change in behaviour contradict"
            if call.intent == "refactor" and not intent
            else "has no effect"
        )
        notices.append(f"the intent `{call.intent}` {effect}: only `couldfail mcp --intent` can soften the exam")
    return scope(bases=bases, intent=intent, notices=tuple(notices))


def verify_scope(
    scope: CallScope, context: GateContext, claim_audit: ClaimAudit | None, progress: Progress
) -> list[Report]:
    """One report for each base, up to the first that is not supported. The last one decides."""
    reports = []
    for base in scope.bases:
        request = Request(
            folder=context.repository.root,
            anchor=base,
            work=scope.work,
            task=context.task,
            intent=scope.intent,
        )
        # The report's words first, so that a call's `refactor` cannot take the place of its "fixed".
        request = with_intent(request, claim_audit) if claim_audit else request
        request = replace(request, claims_refactor=request.claims_refactor or scope.claims_refactor)
        if claim_audit:
            reports.append(verify_claims(request, claim_audit, progress, weak_claims_decide=False))
        else:
            reports.append(verify(request, progress))
        if reports[-1].verdict is not Verdict.SUPPORTED:
            break
    return reports


def _before_own_commits(setup: ServerSetup, repository: Repository, usual: Base, work: str) -> Base | None:
    """Committing moves the usual base, on the default branch. Work, or a softer contract, must not get behind it."""
    if setup.start is None or setup.start.head is None:
        return None
    home = Repository(Path(setup.folder))
    anchor = follow_head(home, setup.start, work if home.root == repository.root else snapshot(home).tree)
    if not anchor.own_commits or repository.resolve(f"{usual.id}^{{commit}}") is None:
        return None
    if set(repository.line("rev-list", f"{setup.start.head}..{usual.id}").split()).isdisjoint(anchor.own_commits):
        return None
    if anchor.base == setup.start.base:
        return Base(setup.start.head, anchor.base, "HEAD when the server started")
    return Base(anchor.base, anchor.base, "HEAD when the server started, with what was pulled since")


def _require_one_contract(context: GateContext, usual: Base, named: Base, work: str) -> None:
    ours, theirs = (
        choose_contract(context.repository, b.tree, work, None, context.owner.accepted) for b in (usual, named)
    )
    if (ours.text, ours.trusted) != (theirs.text, theirs.trusted):
        raise UsageError(
            f"{FILE_NAME} at {named.id[:12]} is not that of the usual base {usual.id[:12]}, and a call cannot choose "
            "a contract: leave `base` out"
        )


def _tree_of(repository: Repository, commit: str) -> str:
    return repository.line("rev-parse", f"{commit}^{{tree}}")
