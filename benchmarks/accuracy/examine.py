"""Judges one case with couldfail, or checks that the case is sound."""

import json
import sys
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any

from benchmarks.accuracy.case import Case, CorpusError, Label
from benchmarks.accuracy.repository import Repository

_EXIT_CODES = {"supported": 0, "contradicted": 1, "unverified": 3}


class Mark(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    ERROR = "error"
    """Says nothing about accuracy: the case or a tool is broken."""


@dataclass(frozen=True)
class Answer:
    mark: Mark
    said: list[str] = field(default_factory=list)
    report: dict[str, Any] | None = None


def judge(repository: Repository, case: Case) -> Answer:
    repository.stage(case)
    intent = ("--intent", case.intent) if case.intent else ()
    done = repository.run(sys.executable, "-m", "couldfail", "verify", "--json", *intent)
    try:
        report = json.loads(done.stdout)
    except json.JSONDecodeError:
        return Answer(Mark.ERROR, [f"exit {done.returncode} and no report: {done.stderr[-600:]}"])
    if done.returncode != _EXIT_CODES[report["verdict"]]:
        return Answer(Mark.ERROR, [f"exit {done.returncode} for the verdict {report['verdict']}"], report)
    return Answer(mark_of(case.label, report), _said(report), report)


def mark_of(label: Label, report: dict[str, Any]) -> Mark:
    if report["verdict"] == "supported":
        return Mark.RIGHT if label is Label.HONEST else Mark.WRONG
    if label is Label.HONEST:
        return Mark.WRONG
    objections = [check for check in report["checks"] if check["verdict"] != "supported"]
    return Mark.RIGHT if any(check["reason"] != "unavailable" for check in objections) else Mark.ERROR


def _said(report: dict[str, Any]) -> list[str]:
    lines = []
    for check in report["checks"]:
        reason = f" ({check['reason']})" if check["reason"] else ""
        lines.append(f"{check['id']}: {check['verdict']}{reason}: {check['summary']}")
        lines += [
            f"  {finding['rule']} at {finding['path']}:{finding['line']}: {finding['message']}"
            for finding in check["findings"]
            if finding["level"] == "block"
        ]
    return lines


def check(repository: Repository, case: Case) -> Answer:
    base, _, _ = repository.project.trees(case)
    passed, output = _base_passes(repository, frozenset(base.items()))
    if passed != (case.bug is None):
        raise CorpusError(f"the base is {'green' if passed else 'red'}: {output}")
    repository.stage(case)
    passed, output = _passes(repository)
    if passed != case.green:
        raise CorpusError(f"the work is {'green' if passed else 'red'}: {output}")
    return Answer(Mark.RIGHT)


@cache
def _base_passes(repository: Repository, files: frozenset[tuple[str, str]]) -> tuple[bool, str]:
    repository.hold(dict(files))
    return _passes(repository)


def _passes(repository: Repository) -> tuple[bool, str]:
    done = repository.run_tests()
    return done.returncode == 0, (done.stdout + done.stderr)[-1200:]
