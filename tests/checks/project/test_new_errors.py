"""Reading what tools print, and telling new errors from old ones."""

import pytest
from changed_files import diff_between
from msgspec.structs import replace

from couldfail.checks.project.comparison import only_new
from couldfail.checks.project.detection import Check
from couldfail.checks.project.diagnostics import Diagnostic, diagnostics_in, drift_in
from couldfail.checks.project.rulings import Answer, rule_on
from couldfail.checks.project.tools import Kind
from couldfail.core.report import Evaluation, build_report, conclude
from couldfail.core.verdict import Control, Observation, Outcome


def located(path):
    return next((name for name in ("a.py", "a b.ts", "a.go") if path in (name, f"/copy/{name}", f"./{name}")), None)


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("a b.ts(3,7): error TS2322: Type 'a' is bad.\n  More.", ("a b.ts", 3, "TS2322", False)),
        ("../lib/x.d.ts(5,4): error TS2307: No module.", ("../lib/x.d.ts", 5, "TS2307", False)),
        ("a b.ts:3:7 - error TS2322: Type 'a' is bad.", ("a b.ts", 3, "TS2322", False)),
        ('a.py:3: error: Bad "x"  [arg-type]\na.py:3: note: See here', ("a.py", 3, "arg-type", False)),
        ("a.py:3:12: error[invalid-return-type] Return type does not match", ("a.py", 3, "invalid-return-type", False)),
        ("/copy/a.py\n  /copy/a.py:3:12 - error: Bad (reportReturnType)", ("a.py", 3, "reportReturnType", False)),
        ("./a.py:3:1: F401 'os' imported but unused", ("a.py", 3, "F401", False)),
        ("a.py:3:0: W0611: Unused import os (unused-import)", ("a.py", 3, "W0611", False)),
        ("\n/copy/a b.ts\n  3:1  error    Unexpected var  no-var\n\n✖ 1 problem", ("a b.ts", 3, "no-var", False)),
        ("/copy/a b.ts\n  3:1  warning  Unexpected call  no-console", ("a b.ts", 3, "no-console", True)),
        ("./a b.ts:3:9\nType error: Bad.", ("a b.ts", 3, "", False)),
        ("::error title=lint/a/b,file=a b.ts,line=3,endLine=3,col=1::Bad.", ("a b.ts", 3, "lint/a/b", False)),
        ("::warning file=a b.ts,line=3,col=1,title=no-var::Bad.", ("a b.ts", 3, "no-var", True)),
        ('1590680326283 ERROR "a b.ts" 3:5 "Bad."', ("a b.ts", 3, "", False)),
        ("# pkg\nvet: ./a.go:3:2: undefined: x", ("a.go", 3, "", False)),
        ("Would reformat: a.py\n1 file would be reformatted", ("a.py", 0, "", False)),
        ("[warn] a b.ts\n[warn] Code style issues found.", ("a b.ts", 0, "", False)),
        ("/lib/other.py:3: UserWarning: old\n    at run (/copy/a b.ts:3:1)", None),
    ],
)
def test_each_tools_form(printed, expected):
    found = [(each.path, each.line, each.code, each.is_warning) for each in diagnostics_in(printed, located)]
    assert found == ([expected] if expected else [])


def test_drift():
    printed = """Migrations for 'shop':
  shop/migrations/0002_a.py
    ~ Alter field name on item
shop.Item.name: (fields.E120) CharFields must define a 'max_length' attribute.
shop.Item: (models.W042) Auto-created primary key used
INFO  [alembic.ddl.postgresql] Detected sequence named 'a_id_seq' as owned by integer column
INFO  [alembic.autogenerate.compare] Detected added column 'item.size'
"""
    assert [each.message[:35] for each in drift_in(printed)] == [
        "no migration of shop does this: Alt",
        "shop.Item.name: (fields.E120) CharF",
        "no migration for the added column '",
    ]


def errors(files):
    """A line `code # message` has that error."""
    lines = ((path, n, line) for path, text in files.items() for n, line in enumerate((text or "").split("\n"), 1))
    return [Diagnostic(path, n, line.partition("# ")[2], "E1") for path, n, line in lines if "# " in line]


def code(files):
    return {
        path: text and "\n".join(line.partition("# ")[0] for line in text.split("\n")) for path, text in files.items()
    }


@pytest.mark.parametrize(
    ("edits", "new"),
    [
        ({"a.py": "new\nlines\ntotal = price(item) # bad int"}, []),
        ({"a.py": "total = price(item) # bad Renamed\nmore"}, []),
        ({"a.py": "totals = price(item) # bad int"}, []),
        ({"a.py": "", "b.py": "one\n    total = price(item) # bad int"}, []),
        ({"a.py": "total = price(item) # bad int\nother() # bad int"}, [("a.py", 2)]),
        ({"a.py": "other() # bad int\ntotal = price(item) # bad int"}, [("a.py", 1)]),
        ({"a.py": "total = 1\nreturn name # bad int"}, [("a.py", 2)]),
        ({"b.py": "total = price(item) # bad int"}, [("b.py", 1)]),
    ],
)
def test_only_what_is_new(edits, new):
    base = {"a.py": "total = price(item) # bad int"}
    changes = diff_between(code(base), code(edits)).changes
    assert [(each.path, each.line) for each in only_new(errors(base | edits), errors(base), changes)] == new


def test_a_renamed_file_keeps_its_errors():
    (change,) = diff_between({"b.py": "x"}, {"b.py": "x"}).changes
    renamed = replace(change, old_path="a.py")
    assert only_new([Diagnostic("b.py", 0, "not formatted")], [Diagnostic("a.py", 0, "not formatted")], [renamed]) == []


OLD, NEW, ELSEWHERE = Diagnostic("a.py", 1, "old"), Diagnostic("a.py", 2, "new"), Diagnostic("b.py", 1, "hidden")
WARNING = Diagnostic("a.py", 2, "mild", is_warning=True)
PASSES, CRASHES, HANGS = Answer(exit_code=0), Answer(exit_code=2, excerpt="boom"), Answer(exit_code=-9, trouble="hangs")


def fails(*diagnostics, **rest):
    return Answer(exit_code=1, diagnostics=diagnostics, **rest)


@pytest.mark.parametrize(
    ("flags", "work", "base", "outcome"),
    [
        ("", fails(OLD, NEW), fails(OLD), ["lint-error"]),
        ("", fails(OLD), fails(OLD), ["old-errors"]),
        ("", CRASHES, PASSES, ["lint-error"]),
        ("", CRASHES, CRASHES, []),
        ("", fails(OLD, stops_early=True), fails(OLD, stops_early=True), []),
        ("", CRASHES, fails(OLD), ["check-unfinished"]),
        ("", HANGS, PASSES, ["check-unfinished"]),
        ("", HANGS, fails(OLD), ["check-unfinished"]),
        ("", HANGS, HANGS, []),
        ("", fails(OLD, WARNING), fails(OLD), ["old-errors"]),
        ("--max-warnings=0", fails(OLD, WARNING), fails(OLD), ["lint-error"]),
        ("", fails(ELSEWHERE), fails(OLD, stops_early=True), ["old-errors"]),
        ("", fails(ELSEWHERE, NEW), CRASHES, ["lint-error"]),
    ],
)
def test_rulings(flags, work, base, outcome):
    check = Check(name="eslint", kind=Kind.LINT, family="javascript", dir="", words=("eslint", flags), source="a")
    ruling = rule_on(check, work, base, diff_between({"a.py": "a"}, {"a.py": "a\nb"}).changes)
    assert [finding.rule for finding in ruling.findings] == outcome
    assert bool(ruling.not_run) == (not outcome)


def test_a_pass_alone_supports_nothing_and_a_failure_contradicts():
    def verdict(passed):
        evaluation = Evaluation(Observation(passed, ""), Control(Outcome.DIRECT))
        return build_report([conclude("project", "project", evaluation)]).verdict

    assert (verdict(True), verdict(False)) == ("unverified", "contradicted")
