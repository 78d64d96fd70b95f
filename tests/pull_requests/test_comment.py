"""What the comment says, and that text from the work stays text."""

import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from couldfail.cli.render.comment import MAX_COMMENT_BYTES, Links, as_comment
from couldfail.cli.render.github import as_annotations
from couldfail.cli.render.literal import code, literal
from couldfail.cli.render.markdown import as_markdown
from couldfail.core.report import CheckResult, Finding, Level, Report, Witness
from couldfail.core.units import Evidence, Unit
from couldfail.core.verdict import Control, Outcome, Reason, Rung, Verdict
from couldfail.pull_requests.judging import needs_only_a_person
from couldfail.pull_requests.reviewed_report import Reviewed, ReviewedReport, ReviewStanding

HEAD, BASE, FILES = "a" * 40, "b" * 40, "https://forge.example/acme/shop/blob"
PROVED = Unit(path="cart.py", unit="shipping", line=3, evidence=Evidence.PROVED, why="a test fails without it")
OPEN = Unit(path="refunds.py", unit="refund", line=14, evidence=Evidence.UNSEEN, why="no test runs it", next="Test it.")
HOSTILE = [
    "@maria @acme/team",
    "fixes #12 GH-12 !7 ~bug %v1 &3 $4 acme/shop#1 SHOP-1 deadbeef 1234567",
    ":tada: :+1:",
    "https://evil.example www.evil.example a@evil.example",
    "[x](https://evil.example) ![x](//evil.example) <https://evil.example>",
    "<img src=x> </details> <!-- &#64;maria &amp;",
    "one\n/merge\r/approve\u2028/close",
    "` @maria `` x ``` #1 `",
    "`a`` @maria` \\` @maria `b`",
    "``\n```\n# head\n> quote\n| a | b |",
    "**b** _i_ ~~s~~ $x$ [^1] {+a+} [[_TOC_]] \\",
    "\udcff\x1b[2J\u202e",
]


def report_of(verdict, units=(), findings=(), reason=None, summary="tests pass"):
    control = Control(Outcome.DIRECT)
    check = CheckResult(
        id="tests",
        kind="tests",
        verdict=verdict,
        reason=reason,
        summary=summary,
        next=summary,
        control=control,
        findings=findings,
    )
    return Report(verdict=verdict, rung=Rung.RAN, base=BASE, changes=units, checks=(check,))


def comment(report, name="", **facts):
    return as_comment(ReviewedReport(report, **facts), HEAD, Links(FILES, HEAD), name)


def page(text):
    return LexborHTMLParser(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def links(text):
    return [link.attributes["href"].removeprefix(FILES) for link in page(text).css("a")]


def test_it_is_one_line_when_all_is_well():
    text = comment(report_of(Verdict.SUPPORTED, (PROVED, replace(PROVED, evidence=Evidence.ROUTINE))))
    assert "\n" not in text
    assert page(text).text().strip() == "couldfail: supported at aaaaaaa. 2 changes: 1 proved, 1 routine."


def test_it_says_what_to_check_what_differs_and_what_is_proved():
    witness = Witness("pad('a')", "'a  '", "'a '")
    differs = Finding(
        "behaviour-changed", Level.NOTICE, "cart.py", 5, "pad('a') gave 'a  ', and now gives 'a '", witness=witness
    )
    repeats = Finding("blind-spot", Level.BLOCK, "refunds.py", 14, "refund: no test runs it")
    report = report_of(Verdict.UNVERIFIED, (PROVED, OPEN), (differs, repeats), Reason.BLIND)
    text = comment(report, reviewed=Reviewed(ReviewStanding.AWAITED, set_aside=(("tom", "has no write access"),)))
    assert re.search(r"Check by hand.*refund.*Behaves differently.*approving review.*`tom` has no.*Proved", text, re.S)
    assert "`pad('a')` gave `'a  '`, and now gives `'a '`" in text
    assert links(text) == [f"/{HEAD}/refunds.py#L14", f"/{HEAD}/cart.py#L5", f"/{HEAD}/cart.py#L3"]
    for found, ending in (
        ((differs,), "now gives 'a '."),
        ((differs, replace(differs, line=9)), "cart.py:5, cart.py:9."),
    ):
        well = comment(report_of(Verdict.SUPPORTED, (PROVED,), found))
        assert "\n" not in well and page(well).text().strip().endswith(ending)


@pytest.mark.parametrize("reason", Reason)
def test_what_no_review_can_accept_is_explained_in_plain_words(reason):
    report = report_of(Verdict.UNVERIFIED, reason=reason, summary="no database is running")
    text = comment(report, reviewed=Reviewed(ReviewStanding.NOTHING_TO_ACCEPT))
    assert "no database is running" in text and "No review can accept this" in text
    assert not re.search("rung|blind|direct", text)


def test_a_queue_sets_aside_what_is_ahead_only_if_a_person_is_all_that_the_whole_lacks():
    assert needs_only_a_person(report_of(Verdict.UNVERIFIED, (OPEN,), reason=Reason.PARTIAL))
    assert not needs_only_a_person(report_of(Verdict.UNVERIFIED, (OPEN,), reason=Reason.INSUFFICIENT))


def test_links_are_quoted_and_what_is_gone_links_to_the_base():
    units = (
        replace(OPEN, path="a b/ü)#?.md"),
        replace(OPEN, path="new.py", removed=True, line=20),
        replace(OPEN, path="gone.py"),
        replace(OPEN, path="../../../evil/shop/x.py"),
    )
    lost = Finding("test-removed", Level.BLOCK, "test_a.py", 7, "was removed", on_base=True)
    findings = (lost, replace(lost, message="lost a case", on_base=False))
    report = report_of(Verdict.UNVERIFIED, units, findings, Reason.PARTIAL)
    assert links(comment(report, on_base={"new.py": "old.py"}, deleted=frozenset({"gone.py"}))) == [
        f"/{HEAD}/a%20b/%C3%BC%29%23%3F.md?plain=1#L14",
        f"/{BASE}/old.py#L20",
        f"/{BASE}/gone.py#L14",
        f"/{BASE}/test_a.py#L7",
        f"/{HEAD}/test_a.py#L7",
    ]
    assert links(comment(replace(report, base="../../x", changes=units[1:2], checks=()))) == []


@pytest.mark.parametrize("words", HOSTILE)
@pytest.mark.parametrize("verdict", Verdict)
def test_text_from_the_work_stays_text(words, verdict):
    finding = Finding(words, Level.BLOCK, words, 1, words, words + "x")
    findings = (
        finding,
        replace(finding, path=None, test=None),
        replace(finding, witness=Witness(words[:2], words, words)),
    )
    units = tuple(replace(unit, path=words, unit=words, why=words) for unit in (PROVED, OPEN))
    report = report_of(verdict, units, findings, Reason.PARTIAL, words)
    report = replace(report, checks=(replace(report.checks[0], id=words),))
    text = comment(report, words, reviewed=Reviewed(ReviewStanding.ACCEPTED, words, words, ((words, words),)))
    assert not [line for line in text.splitlines() if line.lstrip().startswith("/")] and text.encode()
    shown = page(text)
    assert {node.tag for node in shown.css("body *")} <= {
        "p",
        "strong",
        "code",
        "ul",
        "li",
        "a",
        "br",
        "details",
        "summary",
    }
    assert all(link.startswith(f"/{HEAD}/") for link in links(text))
    for span in shown.css("code"):
        span.replace_with(" ")
    # Forges look for mentions, references, emoji and addresses in all that is left.
    assert not re.search(r"[^\w\s.,;:()]|_|\w[.:]\w|:\w+:|[\da-f]{7}", shown.body.text())


def test_plain_words_stay_plain_and_code_keeps_its_content():
    assert literal("test_a.py::test_b fails when it's put back, as `x` (once).") == (
        "`test_a.py::test_b` fails when it's put back, as `x` (once)."
    )
    assert literal("AssertionError: '1 h,  2 min' != '1 h'.") == "AssertionError: `'1 h,  2 min' != '1 h'`."
    assert literal("SHOP-abc is a set-up") == "`SHOP-abc` is a set-up"
    for text in ("`", " a ", "a`` b`", "  "):
        assert page(code(text)).css_first("code").text() == text


def test_a_huge_change_fits_and_says_what_it_left_out():
    units = tuple(replace(OPEN, path="語" * 100, unit="語" * 10_000, why="`語 " * 10_000) for _ in range(40))
    text = comment(report_of(Verdict.UNVERIFIED, units, reason=Reason.BLIND))
    shown = len(links(text))
    assert len(text.encode()) <= MAX_COMMENT_BYTES < 65_536 and shown and f"and {40 - shown} more" in text


def test_the_job_summary_and_the_annotations_use_plain_words_too():
    report = report_of(Verdict.SUPPORTED, (OPEN,))
    assert "read from the real state" in as_markdown(report) and "not run by any test" in as_markdown(report)
    assert as_annotations(report).endswith("supported: checks ran")
