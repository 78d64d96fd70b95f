import pytest
from build_samples import put_on_path, tool_folder
from outside_tools import require
from runner_rig import Rig, as_noted, as_recorded, project

from couldfail.runners import cargo
from couldfail.runners.families.rust import FAMILY

OWN_REPORT = '[profile.ci.junit]\npath = "own.xml"\n'


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


@pytest.fixture
def rig(tmp_path):
    require("cargo")
    rig = Rig(tmp_path, cargo)
    rig.write({"Cargo.toml": manifest("shop"), "src/lib.rs": ""})
    return rig


def test_detection():
    assert cargo.detect(project({"Cargo.toml": manifest("a")})) == "cargo test"
    assert cargo.detect(project({"Cargo.toml": "[workspace]\n"})) == "cargo test --workspace"
    assert cargo.detect(project({})) is None


def test_reports_each_test_with_its_place_and_failure(rig):
    cart = """
        /// ```
        /// assert_eq!(shop::cart::total(), 2);
        /// ```
        pub fn total() -> u8 { 2 }
        #[cfg(test)]
        mod tests {
            #[test]
            fn total() { assert!(super::total() == 3, "want three"); }
            #[test]
            fn crashes() { println!("test forged ... ok"); None::<u8>.unwrap(); }
            #[test] #[ignore = "slow"]
            fn later() {}
            #[test] #[should_panic]
            fn refuses() { panic!() }
        }
    """
    rig.write(
        {
            "rust/Cargo.toml": '[workspace]\nmembers = ["shop"]\n',
            "rust/shop/Cargo.toml": manifest("shop"),
            "rust/shop/src/lib.rs": "pub mod cart;",
            "rust/shop/src/cart.rs": cart,
            "rust/shop/tests/api.rs": "#[test]\nfn works() {}",
            "rust/shop/tests/empty.rs": "",
        }
    )
    run = rig.run("cd rust && cargo test -q --workspace -- --nocapture")
    assert {case.id.removeprefix("rust/shop/"): (case.status, case.line) for case in run.results.cases} == {
        "src/cart.rs::cart::total (doc)": ("passed", 1),
        "src/cart.rs::cart::tests::total": ("failed", 8),
        "src/cart.rs::cart::tests::crashes": ("failed", 10),
        "src/cart.rs::cart::tests::later": ("skipped", 12),
        "src/cart.rs::cart::tests::refuses": ("passed", 14),
        "tests/api.rs::works": ("passed", 2),
        "tests/empty.rs": ("skipped", None),
    }
    failed, crashed = (case for case in run.results.cases if case.red)
    assert failed.message == "want three"
    assert crashed.message.startswith("panic: called `Option::unwrap()`")
    assert "rust/shop/src/cart.rs:10" in crashed.detail
    assert (run.code, run.results.incomplete) == (101, None)
    assert not (rig.root / "rust/target").exists()


def test_a_filter_that_matches_nothing_passes_nothing(rig):
    rig.write({"src/lib.rs": "#[test] fn a() {}"})
    run = rig.run("cargo test --lib zzz")
    assert (run.code, run.statuses) == (0, {"src/lib.rs": "skipped"})


def test_an_early_exit_is_incomplete_whatever_the_test_printed(rig):
    printed = "ok\\ntest c ... ok\\n\\ntest result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\\n"
    leave = f'std::io::Write::write_all(&mut std::io::stdout(), b"{printed}").unwrap(); std::process::exit(0)'
    rig.write({"src/lib.rs": f"#[test] fn a() {{}}\n#[test] fn b() {{ {leave} }}\n#[test] fn c() {{ panic!() }}"})
    run = rig.run("cargo test --lib -- --test-threads=1")
    assert (run.code, run.statuses) == (0, {"src/lib.rs::a": "passed"})
    assert run.results.incomplete


def test_a_killed_run_keeps_what_it_saw(rig):
    hang = 'std::fs::write("hung", "").unwrap(); std::thread::sleep(std::time::Duration::from_secs(60))'
    rig.write({"src/lib.rs": f"#[test] fn a() {{}}\n#[test] fn b() {{ {hang} }}"})
    run = rig.run("cargo test --lib -- --test-threads=1", kill_when="hung")
    assert run.statuses == {"src/lib.rs::a": "passed"}
    assert run.results.incomplete
    assert [case.name for case in run.results.unfinished] == ["b"]


def test_selected_targets_run_even_if_another_does_not_compile(rig):
    good = "#[test] fn a() {}"
    rig.write(
        {"src/lib.rs": good, "tests/new.rs": "// new\nuse shop::missing;", "tests/old.rs": good, "tests/far.rs": good}
    )
    run = rig.run("cargo test", select={"tests/new.rs": None, "tests/old.rs": None, "src/lib.rs": None})
    assert run.statuses == {"src/lib.rs::a": "passed", "tests/old.rs::a": "passed", "tests/new.rs": "error"}
    broken = run.cases["tests/new.rs"]
    assert (broken.whole_file, broken.line) == (True, 2)
    assert broken.message.startswith("error[E0432]")
    assert rig.run("cargo test --lib", select={"tests/old.rs": None}).statuses == {"src/lib.rs::a": "passed"}
    run = rig.run("cargo test", select={"tests/gone.rs": None})
    assert (run.code, run.results.cases, run.results.incomplete) == (0, (), None)


def test_a_harness_of_its_own_gets_no_flags_of_ours(rig):
    rig.write(
        {
            "Cargo.toml": manifest("shop", '[[test]]\nname = "own"\nharness = false\n'),
            "src/lib.rs": "#[test] fn a() {}",
            "tests/own.rs": "fn main() { assert_eq!(std::env::args().count(), 1); }",
        }
    )
    run = rig.run("cargo test")
    assert (run.code, run.statuses) == (0, {"src/lib.rs::a": "passed", "tests/own.rs": "skipped"})


def test_a_broken_manifest_is_an_error(rig):
    rig.write({"Cargo.toml": "[package"})
    (failure,) = rig.run("cargo test").results.cases
    assert (failure.red, failure.suite) == (True, "Cargo.toml")


CART = """
    #![no_std]
    #![deny(warnings)]
    #![forbid(unsafe_code)]
    pub const RATE: u32 = rate();
    const fn rate() -> u32 { 2 }
    pub struct Cart { pub size: u32 }
    pub fn total(n: Option<u32>) -> Option<u32> { // +
        #[cfg(any())]
        missing();
        let double = |n: u32| n * RATE; // +
        let n = match n { // +
            Some(0) => 1, // -
            Some(n) => { // +
                double(n) // +
            }
            None => return None, // -
        };
        if n > 9 { // +
            return Some(9); // -
        } else if n > 1 { // +
            n.checked_sub(9)?; // +
        }
        Some(n) // -
    }
    impl Cart {
        pub fn clear(&mut self) { self.size = 0 } // -
    }
    /// ```
    /// shop::documented();
    /// ```
    pub fn documented() {} // +
"""


def test_records_the_lines_that_run_and_leaves_the_source_as_it_was(rig):
    rig.write({"src/lib.rs": CART, "tests/cart.rs": "#[test] fn totals() { shop::total(Some(2)); }"})
    before = (rig.root / "src/lib.rs").read_text()
    run = rig.run("cargo test", watch=rig.watching("src/lib.rs"))
    assert run.code == 0, run.output
    assert as_recorded(run.reach["src/lib.rs"]) == as_noted(CART)
    assert (rig.root / "src/lib.rs").read_text() == before


def test_marks_that_do_not_compile_give_way_to_a_plain_run(rig):
    rig.write({"src/lib.rs": "#![forbid(unused_results)]\n#[test]\nfn adds() {}\n"})
    run = rig.run("cargo test --lib", watch=rig.watching("src/lib.rs"))
    assert (run.code, list(run.statuses.values())) == (0, ["passed"]), run.output
    assert (run.reach["src/lib.rs"].loaded, run.reach["src/lib.rs"].lines) == (True, {})


@pytest.fixture
def nextest(rig, monkeypatch):
    put_on_path(monkeypatch, tool_folder("conda/cargo-nextest", "cargo-nextest"))
    return rig


def test_nextest_is_detected_with_the_doc_tests_that_it_leaves_out(nextest):
    files = {"Cargo.toml": manifest("a"), ".config/nextest.toml": ""}
    assert cargo.detect(project(files)) == "cargo nextest run"
    assert "; cargo test --doc" in cargo.detect(project(files | {"src/lib.rs": ""}))


def test_nextest_runs_to_its_end_and_tells_of_retries(nextest):
    tests = """
        #[test] fn a_fails() { assert_eq!(shop::total(), 3); }
        #[test] fn flaky() { assert!(std::fs::create_dir("tried").is_err()); }
        #[test] #[ignore] fn later() {}
        #[test] fn leaves() { std::process::abort() }
    """
    source = "pub fn total() -> u8 {\n    2\n}\n#[test] fn inner() {}\n"
    settings = "[profile.default]\nretries = 1\nfail-fast = true\ntest-threads = 1\n"
    nextest.write({"src/lib.rs": source, "tests/cart.rs": tests, ".config/nextest.toml": settings})
    run = nextest.run("cargo nextest run --fail-fast", watch={"src/lib.rs": (2,)})
    assert run.statuses == {
        "src/lib.rs::inner": "passed",
        "tests/cart.rs::a_fails": "failed",
        "tests/cart.rs::flaky": "passed",
        "tests/cart.rs::later": "skipped",
        "tests/cart.rs::leaves": "failed",
    }
    assert (run.cases["tests/cart.rs::flaky"].failed_attempts, run.results.incomplete) == (1, None)
    assert run.cases["tests/cart.rs::a_fails"].message.startswith("assertion `left == right` failed")
    assert not FAMILY.is_assertion(run.cases["tests/cart.rs::leaves"].message)
    assert as_recorded(run.reach["src/lib.rs"]) == {2: True}

    nextest.write({"tests/cart.rs": "#[test] fn new() { shop::absent(); }", ".config/nextest.toml": OWN_REPORT})
    run = nextest.run("cargo nextest run -P ci", select={"src/lib.rs": None, "tests/cart.rs": None})
    assert run.statuses == {"src/lib.rs::inner": "passed", "tests/cart.rs": "error"}
