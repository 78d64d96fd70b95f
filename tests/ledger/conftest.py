import pytest

from couldfail.core.report import CheckResult, Report
from couldfail.core.verdict import Control, Outcome, Rung, Verdict
from couldfail.ledger.keys import signing_key
from couldfail.ledger.receipts import Conditions


@pytest.fixture
def key(tmp_path):
    return signing_key(tmp_path / "home")


@pytest.fixture
def stranger(tmp_path):
    return signing_key(tmp_path / "elsewhere")


@pytest.fixture
def conditions():
    waiver = {"rule": "todo-added", "reason": "roadmap"}
    return Conditions(
        "shop", "c" * 64, "base", "schema = 1\n", {"os": "any"}, (waiver,), "0.1.0", "2026-01-02T03:04:05Z"
    )


@pytest.fixture
def report():
    def make(verdict=Verdict.SUPPORTED, summary="3 passed", tree="a" * 40, **fields):
        check = CheckResult(
            id="tests",
            kind="tests",
            verdict=verdict,
            reason=None,
            summary=summary,
            next="",
            control=Control(Outcome.CAUGHT),
            evidence={"arguments": ["pytest"]},
        )
        return Report(verdict=verdict, rung=Rung.RAN, tree=tree, checks=(check,), **fields)

    return make
