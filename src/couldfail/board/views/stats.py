"""The Health page: gates, verdicts over time, and false "done" by agent and by rule."""

import heapq
from collections import Counter
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.views.claims import agent_of
from couldfail.board.views.history import History
from couldfail.board.views.project import Look
from couldfail.board.views.receipt_integrity import receipt_id
from couldfail.board.views.sources import SourceReading
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.report import Level
from couldfail.core.secrets import mask
from couldfail.core.verdict import Verdict
from couldfail.ledger.store import Entry
from couldfail.pipeline.gates.batch import Selection, every_passage
from couldfail.pipeline.gates.findings import GateFinding
from couldfail.pipeline.gates.health import Gate, health_of

DAYS = 30
BATCH = 100
"""Gates are judged over this many tasks, the last to have had a verdict."""
FALSE_DONE = 1000


class Day(Struct, frozen=True):
    day: str
    supported: int
    unverified: int
    contradicted: int


class Gates(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    tasks: int
    gates: tuple[Gate, ...]
    findings: tuple[GateFinding, ...]


class FalseDone(Struct, frozen=True):
    total: int
    counted: int
    """The newest, of which the rest tells."""
    by_agent: dict[str, int]
    by_rule: dict[str, int]


class Stats(Struct, frozen=True, kw_only=True):
    """None is for what could not be read, or a project without a pipeline."""

    gates: Gates | None
    verdicts: list[Day] | None
    false_done: FalseDone | None
    sources: dict[str, str]


def stats_of(look: Look) -> Stats:
    history = look.history
    gates = look.take("gates", lambda: look.memo.of_these("gates", (look.stages, look.version), lambda: _gates(look)))
    false_done = look.memo("false done", history.version, lambda: _false_done(look, history)) if history else None
    return Stats(
        gates=gates,
        verdicts=_days(history) if history else None,
        false_done=false_done,
        sources=_answers(look),
    )


def _answers(look: Look) -> dict[str, str]:
    """What is only read out of another source is listed when it fails."""
    derived = (SourceReading.INCIDENTS, SourceReading.LESSONS, SourceReading.TASKS, "gates", "decisions")
    words = {Found: "data", Absent: "absent", Unreadable: "unreadable"}
    listed = ((str(name), type(reading)) for name, reading in look.sources().items())
    return {name: words[kind] for name, kind in listed if name not in derived or kind is Unreadable}


def _gates(look: Look) -> Gates | None:
    general, history, checkout = look.stages, look.history, look.checkout
    if not (general and general.logs and history and checkout):
        return None

    def last_verdict(task: str) -> tuple[int, float]:
        said = general.said_of(task, general.required_pipeline(task))
        return history.activity.get(task, 0), max((each.time for each in said), default=0)

    tasks = [
        task for task in dict.fromkeys((*general.task_ids(), *history.threads)) if task and general.pipeline_of(task)
    ]
    batch = heapq.nlargest(BATCH, tasks, key=last_verdict)
    readings = look.read_stages((*batch, None), every_attempt=True)
    passed = {passage.task for passage in every_passage(readings)} if len(tasks) > BATCH else set()
    health = health_of(readings, checkout.repository, Selection(tasks=tuple(task for task in batch if task in passed)))
    findings = tuple(replace(finding, message=mask(finding.message)) for finding in health.findings)
    return Gates(verdict=health.verdict, tasks=len(health.tasks), gates=health.gates, findings=findings)


def _days(history: History) -> list[Day]:
    """Up to today, or up to the last verdict where that would show none."""
    end = datetime.now(UTC).date()
    last = date.fromisoformat(max(history.by_day, default=end.isoformat()))
    end = end if 0 <= (end - last).days < DAYS else last
    days = ((end - timedelta(days=back)).isoformat() for back in reversed(range(DAYS)))
    order = Verdict.SUPPORTED, Verdict.UNVERIFIED, Verdict.CONTRADICTED
    return [Day(day, *(history.by_day.get(day, Counter())[verdict] for verdict in order)) for day in days]


def _false_done(look: Look, history: History) -> FalseDone:
    entries = history.ledger.numbered(history.false_done[-FALSE_DONE:])
    known: dict[int, set[str]] = look.memo("rules", (history.ledger, set(history.receipt_index.broken)), dict)
    known |= {entry.seq: _rules(history, entry) for entry in entries if entry.seq not in known}
    by_agent = Counter(agent_of(entry) or "unknown" for entry in entries)
    by_rule = Counter(rule for entry in entries for rule in sorted(known[entry.seq]))
    return FalseDone(len(history.false_done), len(entries), dict(by_agent.most_common()), dict(by_rule.most_common()))


def _rules(history: History, entry: Entry) -> set[str]:
    name = receipt_id(entry.data.get("receipt"))
    seq = history.receipt_index.entry_of(name) if name else None
    signed = history.receipt_index.read(seq) if seq else None
    if signed is None:
        return {"unreadable receipt" if name else "no receipt"}
    rules = set()
    for check in (check for check in signed[0].checks if check.required and check.verdict is Verdict.CONTRADICTED):
        blocking = {finding.rule for finding in check.findings if finding.level is Level.BLOCK}
        rules |= blocking or {check.claim.rule if check.claim else check.id}
    # A claim that a live check refutes is that check's fault over again.
    return rules - {"live"} or rules
