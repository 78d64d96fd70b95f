import pytest
from outside_tools import require
from runner_rig import Rig, as_noted, as_recorded, project

from couldfail.core.readings import Absent
from couldfail.runners import go

ALL = "go test ./..."


def source(*functions, imports=("testing",)):
    return "package p\nimport (" + "; ".join(f'"{name}"' for name in imports) + ")\n" + "\n".join(functions) + "\n"


def case(name, body=""):
    return f"func Test{name}(t *testing.T) {{ {body} }}"


@pytest.fixture
def rig(tmp_path):
    require("go")
    rig = Rig(tmp_path, go)
    rig.write({"go.mod": "module example.test/shop\ngo 1.20\n"})
    return rig


def test_detection():
    assert go.detect(project({"api/go.mod": ""}, "api")) == ALL
    assert go.detect(project({"api/go.mod": ""})) is None
    work = "go 1.22\nuse ./a // first\nuse (\n\t.\n\t./b/c\n)\n"
    assert go.detect(project({"go.work": work})) == "go test ./a/... ./... ./b/c/..."


def test_reports_each_test_with_its_place_and_failure(rig):
    tests = source(
        case("Sum", 't.Run("good", func(t *testing.T) {}); t.Run("bad one", func(t *testing.T) { t.Error("got 2") })'),
        case("Later", 't.Skip("slow")'),
        case("Prints", 'fmt.Println("=== RUN   TestForged\\n--- PASS: TestForged (0.00s)")'),
        imports=("fmt", "testing"),
    )
    rig.write({"cart/cart_test.go": tests, "plain/plain.go": "package plain\n"})
    run = rig.run("cd cart && go test -failfast ../...")
    assert run.statuses == {
        "cart::TestSum/good": "passed",
        "cart::TestSum/bad_one": "failed",
        "cart::TestLater": "skipped",
        "cart::TestPrints": "passed",
    }
    bad = run.cases["cart::TestSum/bad_one"]
    assert (bad.file, bad.line, bad.message) == ("cart/cart_test.go", 3, "got 2")
    assert "cart/cart_test.go:3" in bad.detail
    assert (run.code, run.results.incomplete) == (1, None)
    assert "--- FAIL: TestSum" in run.output


def test_packages_that_do_not_compile_or_run_nothing(rig):
    with_os = {"imports": ("os", "testing")}
    rig.write(
        {
            "broken/a_test.go": source(case("A", "missing()")),
            "leaves/a_test.go": source("func init() { os.Exit(0) }", case("A", "t.Fail()"), **with_os),
            "main/a_test.go": source("func TestMain(m *testing.M) {}", case("A", "t.Fail()")),
            "hides/a_test.go": source(
                "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", case("A", "t.Fail()"), **with_os
            ),
        }
    )
    run = rig.run(ALL)
    assert run.statuses == {"broken": "error", "leaves": "skipped", "main": "skipped", "hides::TestA": "failed"}
    broken = run.cases["broken"]
    assert (broken.whole_file, broken.file, broken.line) == (True, "broken/a_test.go", 3)
    assert "undefined: missing" in broken.message
    assert run.results.incomplete is None


def test_a_panic_cuts_its_package_short(rig):
    crash = case("B", 't.Run("sub", func(t *testing.T) { var m map[int]int; m[0] = 1 })')
    rig.write({"a_test.go": source(case("A"), crash, case("C"))})
    run = rig.run(ALL)
    assert run.statuses == {"TestA": "passed", "TestB/sub": "failed"}
    assert run.cases["TestB/sub"].message == "panic: assignment to entry in nil map"
    assert run.results.incomplete


@pytest.mark.parametrize("body", ["syscall.Exit(0)", 'os.WriteFile("hung", nil, 0o600); time.Sleep(time.Minute)'])
def test_an_exit_or_a_kill_midway_is_incomplete(rig, body):
    imports = ("syscall", "testing") if "syscall" in body else ("os", "time", "testing")
    rig.write({"a_test.go": source(case("A"), case("B", body), imports=imports)})
    run = rig.run(ALL, kill_when="hung")
    assert run.results.incomplete
    assert [test.name for test in run.results.unfinished] == ["TestB"]
    assert run.statuses["TestA"] == "passed"


def test_filtered_tests_are_skipped(rig):
    rig.write({"a_test.go": source(case("A"), case("B", "t.Fail()"), f"// {case('Gone')}")})
    assert rig.run("go test -run TestA .").statuses == {"TestA": "passed", "TestB": "skipped"}


def test_a_selection_stays_within_the_command(rig):
    rig.write({f"{name}/a_test.go": source(case("A"), case("B")) for name in "abc"})
    select = {"a/a_test.go": ("TestB",), "c/a_test.go": ("TestB",), "gone/a_test.go": ("TestB",)}
    assert rig.run("go test -timeout 1m ./a ./b", select=select).statuses == {"a::TestB": "passed"}
    run = rig.run(ALL, select={"gone/a_test.go": None})
    assert (run.code, run.results.cases, run.results.incomplete) == (0, (), None)


def test_results_are_never_cached_and_json_is_passed_on(rig):
    rig.write({"a_test.go": source(case("A"))})
    run = rig.run(f"{ALL} && {ALL}", report=False)
    assert (run.code, run.reading, "(cached)" in run.output) == (0, Absent(), False)
    assert '"Action":"pass"' in rig.run("go test -json ./...").output


def test_a_broken_module_file_is_an_error(rig):
    rig.write({"go.mod": "nonsense\n", "a_test.go": source(case("A"))})
    (failure,) = rig.run(ALL).results.cases
    assert failure.red
    assert "go.mod" in failure.message


CART = """
    package p // import "example.test/shop"

    var start = Total(1)

    type Cart struct{ size int }

    func Total(n int) (sum int) { // +
        defer func() { recover() }() // +
        if n < 0 { // +
            return 0 // -
        } else if n > 9 { // +
            return 9 // -
        } else {
            goto on // +
        }
    on:
        switch n {
        case 0:
        case 1: // +
            fallthrough // +
        case 2: // +
            sum = n // +
        default: // -
            sum = -1 // -
        }
        func() { panic("no") }() // +
        return sum + // -
            1 // -
    }

    func (c *Cart) Clear() { c.size = 0 } // -

    func InChild() {} // +
"""


def test_records_the_lines_that_run_in_tests_and_in_a_program_that_they_build(rig):
    builds = 'if out, err := exec.Command("go", "run", "./cmd").CombinedOutput(); err != nil { t.Fatal(string(out)) }'
    main = 'package main\nimport p "example.test/shop"\nfunc main() { p.InChild() }\n'
    rig.write({"cart.go": CART, "cmd/main.go": main})
    rig.write({"cart_test.go": source(case("Total", f"Total(2); {builds}"), imports=("testing", "os/exec"))})
    run = rig.run(ALL, watch=rig.watching("cart.go"))
    assert run.code == 0, run.output
    assert as_recorded(run.reach["cart.go"]) == as_noted(CART)
    assert "cart_test.go" in run.reach["cart.go"].lines[7]


@pytest.mark.parametrize(("flags", "clash"), [("-cover", ""), ("", "var couldfailOs = 1")])
def test_nothing_is_said_of_lines_where_marks_cannot_be_used(rig, flags, clash):
    rig.write({"cart.go": CART, "cart_test.go": source(case("Total", "Total(2)"), clash)})
    run = rig.run(f"{ALL} {flags}", watch=rig.watching("cart.go"))
    assert (run.code, list(run.statuses.values())) == (0, ["passed"]), run.output
    assert (run.reach["cart.go"].loaded, run.reach["cart.go"].lines) == (True, {})
