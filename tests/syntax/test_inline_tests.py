from couldfail.syntax.inline_tests import graft, test_lines, without_tests

LIB = """fn f() -> u8 { 1 }
#[cfg(not(test))]
fn real() {}
mod inner {
    fn g() {}
    #[should_panic]
    #[tokio::test]
    fn inner_test() {}
}
#[cfg(test)]
mod tests {
    #[test] fn outer_test() {}
}
"""


def test_lines_cover_tests_with_their_attributes():
    assert test_lines("lib.rs", LIB) == {6, 7, 8, 10, 11, 12, 13}
    assert test_lines("lib.py", "def test_a(): pass") == set()


def test_blanking_keeps_the_numbering():
    lines = LIB.split("\n")
    assert without_tests("lib.rs", LIB).split("\n") == [*lines[:5], "", "", "", "}", "", "", "", "", ""]


def test_graft_puts_each_test_in_its_module():
    grafted = graft("lib.rs", LIB.replace("1", "2"), LIB.replace("_test()", "_check()"))
    assert " ".join(grafted.split()) == " ".join(LIB.replace("1", "2").replace("_test()", "_check()").split())


def test_graft_of_the_same_tests_changes_nothing():
    assert graft("lib.rs", LIB, LIB.replace("1", "2")) == LIB


def test_graft_adds_and_takes_away_all_tests():
    bare = "fn f() -> u8 { 0 }\n"
    assert "outer_test" in graft("lib.rs", bare, LIB)
    assert "inner_test" not in graft("lib.rs", bare, LIB)
    assert test_lines("lib.rs", graft("lib.rs", LIB, bare)) == set()
