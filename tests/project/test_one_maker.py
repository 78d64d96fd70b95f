"""One place makes `caught`, and one makes a report's verdict."""

import ast
import re

from outside_tools import ROOT

SOURCES = {
    str(path.relative_to(ROOT / "src/couldfail")): path.read_text() for path in (ROOT / "src/couldfail").rglob("*.py")
}


def makes_caught(tree):
    compared = {id(part) for node in ast.walk(tree) if isinstance(node, ast.Compare) for part in ast.walk(node)}
    looked_up = {id(key) for node in ast.walk(tree) if isinstance(node, ast.Dict) for key in node.keys}
    named = (
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node).endswith("Outcome.CAUGHT")
    )
    return any(id(node) not in compared | looked_up for node in named)


def makes_a_verdict(tree):
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    builds = any(ast.unparse(call.func) in ("Report", "CheckResult", "rung") for call in calls)
    replacing = (call for call in calls if ast.unparse(call.func).endswith("replace") and call.args)
    of_reports = (
        call for call in replacing if re.search("report|live|known|recorded|check", ast.unparse(call.args[0]))
    )
    return builds or any(key.arg in ("verdict", "rung") for call in of_reports for key in call.keywords)


def those_that(do, hint):
    return sorted(name for name, text in SOURCES.items() if re.search(hint, text) and do(ast.parse(text)))


def test_only_decide_makes_caught():
    # The verdict function lists it among the outcomes that suffice.
    assert those_that(makes_caught, r"Outcome\.CAUGHT") == ["core/controls.py", "core/verdict.py"]
    assert [name for name, text in SOURCES.items() if re.search(r"Control\(Outcome\(", text)] == []


def test_only_the_report_builder_makes_a_verdict():
    assert those_that(makes_a_verdict, r"Report\(|CheckResult\(|rung\(|verdict=|rung=") == ["core/report.py"]


def test_evidence_is_read_through_its_types():
    assert [
        name for name, text in SOURCES.items() if re.search(r"check\.evidence(\[|\.get\()|in \w+\.evidence\b", text)
    ] == ["core/report.py"]
