"""The pipeline that holds, and what names and words mean under it."""

from functools import cached_property

from couldfail.core.contract import FILE_NAME, Contract, as_tuple
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.kinds.pipeline import GateSpec, PipelineSpec, plain_name
from couldfail.core.text import decode
from couldfail.ledger.store import Ledger
from couldfail.pipeline.stages.stage_verdict import KNOWN, Meaning, plain_word
from couldfail.verification.overrides import contract_digest, read_overrides
from couldfail.verification.request import choose_contract
from couldfail.workspace.base import choose_base
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import read_file

_SYNONYMS = (
    ("product-owner", "po"),
    ("pm", "planner"),
    ("senior-dev", "dev", "developer"),
    ("reviewers", "reviewer", "review", "code-reviewer", "code-review"),
    ("qa-engineer", "qa"),
    ("security-officer", "security"),
    ("devops", "ops"),
    ("l3-support", "l3"),
)
_KINDS_OF_DEVELOPER = ("backend", "frontend")
_ENDINGS = {
    "BRIEF_READY": ("product-owner", "product", "brief"),
    "PLAN_READY": ("pm", "plan", "planning"),
    "DEPLOYED": ("devops", "deploy", "deployment", "release"),
    "SAFE": ("db-migration-reviewer",),
    "READY": ("growth-engineer",),
}
"""great_cto's words that finish one kind of stage. From security, DEPLOYED is no approval."""


class Pipeline:
    def __init__(self, spec: PipelineSpec, contract: Contract, text: str) -> None:
        self.spec, self.contract, self.digest = spec, contract, contract_digest(text.encode())
        self.stages, self.mandatory = spec.stages, spec.stages_in(spec.mandatory)
        self.gates: dict[str, GateSpec] = {spec.stage_named(name) or name: gate for name, gate in spec.gates.items()}
        self._passing = set(map(plain_word, as_tuple(spec.passing)))
        self._found: dict[str, str | None] = {}
        if taken := sorted(word for word in self._passing if KNOWN.get(word, Meaning.PASSED) is not Meaning.PASSED):
            raise UsageError(f"[pipeline]: passing cannot make a pass of {taken[0]}")

    def meaning(self, word: str, name: str = "") -> Meaning:
        """`name` is the stage or gate of which it is said."""
        stage = self.named(name) if word in _ENDINGS else None
        ends_it = stage and stage not in self.gates and stage in map(self.named, _ENDINGS[word])
        return KNOWN.get(word) or (Meaning.PASSED if ends_it or word in self._passing else Meaning.UNDECIDED)

    def named(self, name: str) -> str | None:
        """The stage or gate that goes by this name. A plug-in's prefix, as in `team:qa`, is left aside."""
        if name not in self._found:
            plain = plain_name(name)
            self._found[name] = self._names.get(plain) or self._names.get(plain.rpartition(":")[2])
        return self._found[name]

    def stage_of(self, name: str) -> str:
        gate = self.gates.get(name)
        return (gate and gate.stage and self.spec.stage_named(gate.stage)) or name

    def stage_of_check(self, check_id: str, kind: str) -> str | None:
        checks = self.contract.checks
        if check_id not in checks and kind == "tests":
            # Detected suites are called tests-api, tests-web and so on.
            check_id = "tests"
        return self.spec.stage_named((check_id in checks and checks[check_id].stage) or check_id)

    @cached_property
    def has_checks(self) -> bool:
        return any(self.stage_of_check(name, "") for name in (*self.contract.checks, "tests", "diff"))

    @cached_property
    def _names(self) -> dict[str, str]:
        own = {plain_name(name): name for name in (*self.stages, *self.gates)}
        usual: dict[str, str] = {}
        for group in _SYNONYMS:
            if len(meant := [own[name] for name in group if name in own]) == 1:
                usual |= dict.fromkeys((*group, *(_KINDS_OF_DEVELOPER if "dev" in group else ())), meant[0])
        aliases = self.spec.aliases.items()
        return usual | {plain_name(n): own[plain_name(name)] for name, more in aliases for n in as_tuple(more)} | own


def pipeline_in(text: str | None, name: str) -> Pipeline | None:
    if text is None or "pipeline" not in text:
        return None
    contract = parse_contract(text, name)
    return Pipeline(contract.pipeline, contract, text) if contract.pipeline else None


def project_pipeline(repository: Repository, ledger: Ledger, work: str) -> tuple[Pipeline | None, str | None]:
    """From the contract that `verify` would choose, with a notice where the work's says otherwise.

    A first `[pipeline]` counts at once, since it can only add to what is asked.
    """
    notice = None
    try:
        base = choose_base(repository, work, None).tree if repository.head else repository.empty_tree()
    except UsageError as error:
        base, notice = "HEAD", f"the pipeline is HEAD's, as there is no base: {str(error).partition(':')[0]}"
    chosen = choose_contract(repository, base, work, None, read_overrides(ledger).accepted)
    data = read_file(repository, [work], FILE_NAME)[0]
    in_work = None if data is None else decode(data)
    if not (chosen.contract.pipeline and chosen.text):
        return pipeline_in(in_work, FILE_NAME), None
    pipeline = Pipeline(chosen.contract.pipeline, chosen.contract, chosen.text)
    edited = f"the edit of {FILE_NAME} has no effect until a person runs `couldfail contract accept`"
    return pipeline, notice if in_work == chosen.text else edited
