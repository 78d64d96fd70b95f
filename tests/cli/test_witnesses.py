"""How an input on which base and work differ is shown, and accepted."""

import msgspec
import pytest
from board_rig import Board, enter
from defusedxml.ElementTree import fromstring
from msgspec.structs import replace
from repos import UNIT
from witness_rig import MESSAGE, TEST, witness, witnessed

from couldfail.cli.render.github import as_annotations
from couldfail.cli.render.junit import as_junit
from couldfail.cli.render.markdown import as_markdown
from couldfail.cli.render.sarif import as_sarif
from couldfail.cli.render.text import as_text
from couldfail.core.report import Level
from couldfail.core.witnesses import PIN_IT
from couldfail.gate.messages import note
from couldfail.verification.acceptances import Acceptance, AcceptedFinding, waivers_from
from couldfail.verification.accepting import to_accept
from couldfail.workspace.masked_report import presentable

HOSTILE = "````\n</pre><script>x</script>\x1b[2J\r\x00\uffff\nSUPPORTED"


def test_a_witness_follows_the_verdict_with_its_test():
    text = as_text(witnessed(witness(), refactor=True), colour=False)
    assert text.startswith(
        f"CONTRADICTED: this refactor changes behaviour\n  money.py:9  {MESSAGE}\n\n"
        "  This test, for test_money.py, fails now and passed before:\n\n"
        "    def test_split():\n    \tassert split(cents=1, ways=3) == [1, 0, 0]\n\n"
    )
    assert text.count(MESSAGE) == 1
    untold = witnessed(replace(witness(), next=PIN_IT))
    assert "If you meant this, add this test to test_money.py. It passes now" in as_text(untold, colour=False)


def test_notices_are_few_and_have_no_test():
    text = as_text(witnessed(*(witness(line, Level.NOTICE) for line in range(1, 9))), colour=False)
    assert text.startswith("SUPPORTED\n\n")
    assert text.count(MESSAGE) == 3 and "test_" not in text


def test_every_format_has_it():
    report = witnessed(witness())
    assert f"```\nmoney.py:9  {MESSAGE}\n```" in as_markdown(report) and f"```\n{TEST}\n```" in as_markdown(report)
    assert TEST in fromstring(as_junit(report).encode()).find("*/*/error").text
    assert f"file=money.py,line=9::{MESSAGE}" in as_annotations(report)
    assert as_sarif(report)["runs"][0]["results"][0]["properties"]["witness"] == msgspec.to_builtins(witness().witness)


def test_values_stay_text():
    report = witnessed(witness(message=HOSTILE, test=HOSTILE))
    for text in (as_text(report, colour=False), note(report), as_markdown(report)):
        assert not set(text) & set("\x1b\r\x00")
    assert "\nSUPPORTED" not in as_text(report, colour=False) + note(report)
    assert as_markdown(report).splitlines().count("`````") == 4
    fromstring(as_junit(report).encode())


def test_the_board_shows_the_test_as_text(repo):
    work = repo(UNIT)
    receipt = enter(work, "unverified", findings=(witness(message="f('`a`') <b>", test="<script>x</script>"),))
    with Board(work.root) as board:
        page = board.ask(f"/receipts/{receipt.stem}")
    assert page.texts(".findings code") == ["f('`a`') <b>"]
    assert page.texts(".mark pre") == ["<script>x</script>"]


def test_every_part_is_masked_and_then_bounded():
    secret = "s3cr3t-" * 4
    parts = dict.fromkeys(("call", "base", "work", "test", "message"), "x" * 490 + secret)
    long = witness(**dict.fromkeys(parts, "y " * 5000))
    report = presentable(witnessed(witness(**parts), long), [secret])
    assert b"s3cr3t" not in msgspec.json.encode(report)
    cut = report.checks[0].findings[1]
    assert (len(cut.witness.base), len(cut.message), cut.witness.test) == (500, 1000, "")


@pytest.mark.parametrize("refactor", [False, True])
def test_only_an_unverified_witness_is_accepted(refactor):
    assert to_accept(witnessed(witness(), refactor=refactor), [])[1] == ([] if refactor else [witness()])
    earlier = AcceptedFinding("behaviour-changed", "money.py", "another test", "content")
    acceptance = Acceptance(reason="meant", user="me", time="", units={}, findings=(earlier,))
    assert waivers_from([acceptance], lambda *_: "content")[0].covers(witness())
