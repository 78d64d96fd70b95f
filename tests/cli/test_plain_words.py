"""People read everyday words, and programs still get the terms."""

import pytest
from defusedxml.ElementTree import fromstring

from couldfail.cli.render.junit import as_junit
from couldfail.cli.render.text import as_text
from couldfail.core.report import Audited, Evaluation, Report, conclude
from couldfail.core.verdict import Control, Observation, Outcome, Rung, Verdict


def test_the_terminal_explains_a_reason_and_junit_keeps_its_term():
    evaluation = Evaluation(Observation(True, "2 passed"), Control(Outcome.MISSED, "none notices"))
    report = Report(verdict=Verdict.UNVERIFIED, rung=Rung.RAN, checks=(conclude("tests", "tests", evaluation),))
    assert "tests: unverified (would pass either way): 2 passed, but none notices" in as_text(report, colour=False)
    assert fromstring(as_junit(report).encode()).find(".//error").get("message").startswith("unverified (blind): ")


@pytest.mark.parametrize(
    ("rung", "lines"),
    [
        (Rung.NONE, ["evidence: nothing was run"]),
        (Rung.RAN, []),
        (Rung.SUBSTANTIVE, []),
        (Rung.VERIFIED, ["evidence: the acceptance checks hold too"]),
    ],
)
def test_a_rung_is_told_only_where_it_adds_to_the_verdict(rung, lines):
    text = as_text(Report(verdict=Verdict.UNVERIFIED, rung=rung, checks=()), colour=False)
    assert [line for line in text.splitlines()[1:] if line] == lines


def test_the_table_of_transcripts_has_no_terms():
    files = tuple(
        Audited(file=name, format=None, verdict=Verdict.UNVERIFIED, rung=Rung.NONE, summary="")
        for name in ("in/a", "in/b")
    )
    report = Report(verdict=Verdict.UNVERIFIED, rung=Rung.NONE, checks=(), transcripts=files)
    assert as_text(report, colour=False).count("unverified  nothing was run") == 2
