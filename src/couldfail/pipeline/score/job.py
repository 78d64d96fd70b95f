"""`score`, from a folder to a recorded card."""

import hashlib
from dataclasses import replace as with_fields
from pathlib import Path

import msgspec
from msgspec.structs import replace

import couldfail
from couldfail.checks.context import CheckContext
from couldfail.checks.crashes import gap_for
from couldfail.checks.table import evaluate
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.http import HttpSpec
from couldfail.core.progress import Progress
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.report import CheckResult, build_report, conclude, not_made
from couldfail.core.secrets import mask
from couldfail.core.text import one_line, spelt_out
from couldfail.core.verdict import Gap, Reason, Verdict, overall
from couldfail.ledger.keys import own_public_keys, signing_key
from couldfail.ledger.receipts import Conditions
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.pipeline.score import formula
from couldfail.pipeline.score.card import Card, Deploy, evaluation_of
from couldfail.pipeline.score.deleted import owed_since_commit
from couldfail.pipeline.score.measurement import Measurement
from couldfail.pipeline.score.product import Product, ScoreRequest
from couldfail.verification.receipt_check import SCORE
from couldfail.workspace.gc import collect_when_due
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.masked_report import presentable
from couldfail.workspace.state import digest, state_home

_PROBE_GONE = Gap(Reason.PARTIAL, "a probe that did not hold earlier has gone", "Put it back, and make it hold.")


def blank_card(name: str, request: ScoreRequest) -> Card:
    return Card(product=spelt_out(name), cost=request.cost, spec_digest=request.spec_digest, run_tag=request.tag)


def score(name: str, path: Path, request: ScoreRequest, progress: Progress) -> Card:
    product = Product(path, request)
    with Ledger(product.repository.state, product.repository.project) as ledger:
        series = digest(SCORE, str(product.path), None)
        # Earlier releases kept a series for each tag.
        owed, probe_owed = _owed(ledger, series, digest(SCORE, str(product.path), request.tag))
        context = product.context(ledger, progress)
        probes = [_probe(check_id, spec, context) for check_id, spec in product.probes.items()]
        probes += [conclude("deploy", "http", not_made(_PROBE_GONE))] if probe_owed and not probes else []
        deploy = _deploy(probes)
        measurement = Measurement(product, context, owed)
        card = _measured(replace(blank_card(name, request), deploy=deploy, tree=product.tree), product, measurement)

        facts = {key: value for key, value in msgspec.to_builtins(card).items() if key not in ("verdict", "receipt")}
        evidence = facts | {"owed": measurement.tally.still_owed, "runs": measurement.runs}
        checks = (conclude(SCORE, SCORE, evaluation_of(card, measurement.unkilled, evidence)), *probes)
        report = build_report(
            (replace(check, repeatable=False) for check in checks),
            executed=card.score is not None,
            commit=product.repository.head,
            tree=product.tree,
        )
        report = presentable(report, known_secrets(product.repository.root))
        receipt = ledger.record(report, _conditions(product, context), signing_key(state_home()), cache_key=series)
    collect_when_due()
    shown = report.checks[0].evidence | {"verdict": report.verdict, "receipt": spelt_out(str(receipt))}
    return replace(msgspec.convert(shown, Card), product=card.product)


def _measured(card: Card, product: Product, measurement: Measurement) -> Card:
    try:
        measurement.tally.owed = owed_since_commit(product, measurement.run_on) | dict(measurement.tally.owed)
        mutants = measurement.measure()
    except UnavailableError as error:
        return replace(card, reason=str(error), tests=measurement.tally.counts)
    tests = measurement.tally.counts
    holds = card.deploy is None or card.deploy.verdict is Verdict.SUPPORTED
    points = formula.score(killed=mutants.killed, tried=mutants.tried, unmet=tests.unmet, probe_holds=holds)
    return replace(card, score=points, grade=formula.grade(points), tests=tests, mutants=mutants)


class _Owed(msgspec.Struct, frozen=True):
    owed: dict[str, str] = {}
    deploy: Deploy | None = None


def _owed(ledger: Ledger, series: str, older: str) -> tuple[dict[str, str], bool]:
    """The tests that failed when this product was last scored, under any tag, and whether its probe did."""
    last = ledger.cached(series, own_public_keys(state_home()))
    if isinstance(last, Absent):
        last = ledger.cached(older, own_public_keys(state_home()))
    if isinstance(last, Unreadable):
        raise UnavailableError(
            f"its last score cannot be relied on: {last.why}. A copy in another folder starts afresh"
        )
    left = last.value.checks[0].evidence_as(_Owed) if isinstance(last, Found) else _Owed()
    return left.owed, left.deploy is not None and left.deploy.verdict is not Verdict.SUPPORTED


def _probe(check_id: str, spec: HttpSpec, context: CheckContext) -> CheckResult:
    by_flag = check_id.startswith("--")
    name = "deploy" if by_flag else check_id
    try:
        evaluation = evaluate("http", {name: spec}, with_fields(context, trusted=True) if by_flag else context)[name]
    except UnavailableError as error:
        evaluation = not_made(gap_for(error, context.store_log))
    return conclude(name, "http", evaluation)


def _deploy(probes: list[CheckResult]) -> Deploy | None:
    if not probes:
        return None
    summary = "; ".join(f"{probe.id}: {probe.summary}" for probe in probes)
    return Deploy(overall(probe.verdict for probe in probes), one_line(summary, 400))


def _conditions(product: Product, context: CheckContext) -> Conditions:
    text, request = product.chosen.text, product.request
    asked = {"form": SCORE, "product": spelt_out(str(product.path)), "mutants": request.mutants}
    return Conditions(
        project=product.repository.project,
        contract_digest=None if text is None else hashlib.sha256(text.encode()).hexdigest(),
        contract_source=product.chosen.source,
        contract_text=text and mask(text),
        environment=context.environment.for_receipt(),
        waivers=(),
        version=couldfail.__version__,
        created=utc(),
        proof=asked,
    )
