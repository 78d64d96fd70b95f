"""What each format has of its own."""

from pathlib import Path

import pytest

from couldfail.core.cases import Case, Status
from couldfail.results.reader import parse_report

PASS = '<testcase name="a"/>'
GO_PASS = '{"Action":"pass","Package":"p","Test":"TestA"}\n'
GO_END = '{"Action":"pass","Package":"p"}\n'


def sample(name):
    return (Path(__file__).with_name("samples") / name).read_text(encoding="utf-8")


def parse(text):
    return parse_report(text.encode()).value


def test_junit_fills_a_case():
    adds, retries, _, totals = parse(sample("junit.xml")).cases
    assert (adds.seconds, retries.failed_attempts, retries.status) == (1234.5, 2, Status.PASSED)
    assert totals == Case(
        name="totals é",
        status=Status.FAILED,
        suite="shop.CartTest",
        file="CartTest.java",
        line=12,
        message="AssertionError: 1 is not 2",
        detail="at CartTest.java:14",
        failed_attempts=1,
    )


def test_junit_with_colours_and_control_characters():
    text = '<testsuite><testcase name="a"><failure>\x1b[31mno&#27;[0m\x07&#x0;</failure></testcase></testsuite>'
    assert parse(text).cases[0].message == "no"


def test_trx_names_rows_by_their_class():
    row = parse(sample("trx.trx")).cases[0]
    assert (row.id, row.seconds) == ("Shop.Cart::Adds (1)", 62.5)


@pytest.mark.parametrize(
    ("text", "statuses"),
    [
        ("1..3\nok\nnot ok\nok # skip why\n", "passed failed skipped"),
        ("1..1\nok 1 - see http://x/#skip\n", "passed"),
        ("1..1\n    1..1\n    ok 1\nnot ok 1 - its teardown failed\n", "passed failed"),
        ("1..1\n    1..1\n    not ok 1\nok 1\n", "failed"),
        ("1..1\n    1..1\n    not ok 1\nnot ok 1 # TODO\n", "skipped"),
        ("1..1\nok 1 - group\n{\n    1..2\n    ok 1\n    ok 2\n}\n", "passed passed"),
        ("1..2\nok 1 - opens {\n    ok 1\n    1..1\nok 2 - group\n", "passed passed"),
        ("1..2\nok 1\n  ---\n  never: closed\nnot ok 2\n", "passed failed"),
        ("1..1\nok 1\n1..1\nnot ok 1\n", "passed failed"),
        ("1..0 # SKIP no database\n", ""),
        (f'<testsuite tests="3" skipped="2">{PASS}</testsuite>', "passed"),
        (f'<testsuite tests="0" failures="0">{PASS}</testsuite>', "passed"),
        ('<testsuite tests="2" failures="1"><testcase name="a"><flakyFailure/></testcase></testsuite>', "passed"),
        (GO_PASS.replace("pass", "fail") + GO_PASS + GO_END.replace("pass", "fail"), "failed passed"),
        ('{"Action":"run","Package":"p","Test":"BenchmarkA"}\n' + GO_PASS + GO_END, "passed"),
    ],
)
def test_complete_reports(text, statuses):
    results = parse(text)
    assert ([case.status for case in results.cases], results.incomplete) == (statuses.split(), None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ok 1\nok 2\n", "plan (1..N) is missing"),
        ("1..1\nok 1\nok 2\n", "plan is for 1 test"),
        ("1..2\nok 1\nok 1\n", "repeated"),
        ("1..1\n    1..2\n    ok 1\nok 1\n", "plan is for 2 tests"),
        ("1..1\nok 1\nBail out! no database\n", "no database"),
        (f'<testsuite tests="2">{PASS}</testsuite>', "declares 2 tests"),
        (f'<testsuite tests="1" errors="1">{PASS}</testsuite>', "lists no failure"),
        (GO_PASS, "no final event for p"),
        (GO_PASS + GO_END + '{"Time":"20', "cut short"),
        ('{"Action":"run","Package":"p","Test":"TestExits"}\n' + GO_END, "during TestExits"),
        (sample("jest.json").replace('"wasInterrupted": false', '"wasInterrupted": true'), "interrupted"),
        (sample("jest.json").replace('Suites": 1', 'Suites": 2'), "1 of 2"),
        (sample("vitest.json").replace('"failed"', '"passed"'), "lists no failure"),
        (sample("vitest.json").replace("todo", "pending"), "ended before"),
        (sample("mocha.json").replace('"tests": 4', '"tests": 9'), "declares 9"),
        (sample("rspec.json").replace('examples_count":0', 'examples_count":1'), "outside of examples"),
        (sample("trx.trx").replace('Summary outcome="Failed"', 'Summary outcome="Aborted"'), "aborted"),
        (sample("trx.trx").replace('é" outcome="Failed"', 'é" outcome="Passed"'), "lists no failure"),
        (sample("nunit3.xml").replace("Ignored", "Cancelled"), "cancelled"),
    ],
    ids=lambda value: value[:25],
)
def test_incomplete_reports(text, cause):
    assert cause in parse(text).incomplete


@pytest.mark.parametrize(
    "text",
    [
        '<testsuite name="p"><error message="it broke"/></testsuite>',
        '<test-run><test-suite name="p" result="Failed"><reason><message>it broke</message></reason>'
        "</test-suite></test-run>",
        '# p [p.test]\na.go:1: it broke\nFAIL\tp [build failed]\n{"Action":"skip","Package":"q"}\n',
        '{"Action":"output","Package":"p","Output":"it broke\\n"}\n{"Action":"fail","Package":"p"}\n',
        '{"examples":[],"messages":["An error occurred while loading a.rb.\\nit broke"],'
        '"summary":{"errors_outside_of_examples_count":1}}',
    ],
)
def test_errors_outside_any_test(text):
    (case,) = parse(text).cases
    assert (case.status, case.whole_file) == (Status.ERROR, True)
    assert case.message.endswith("it broke")


def test_go_does_not_blame_a_test_for_a_broken_event():
    results = parse(sample("go.jsonl").replace("0.5}", "0."))
    assert [case.name for case in results.cases if case.red] == ["Test totals é"]
    assert [case.name for case in results.unfinished] == ["TestAdds"]
