import pytest
from changed_files import diff_between

from couldfail.checks.diff.special_cases import scan

FRAMES = {
    "py": "def titles(site):\n    %s\n    return read(site)\n",
    "js": "function titles(site) {\n%s\nreturn read(site)\n}",
    "go": "package a\nfunc titles(site T) (T, error) {\n%s\nreturn read(site)\n}",
    "rs": "fn titles(site: T) -> T {\n%s\nread(site)\n}",
    "java": "class A { T titles(T site) {\n%s\nreturn read(site);\n} }",
}
TESTS = {"py": "test_a.py", "js": "a.test.js", "go": "a_test.go", "rs": "tests/a.rs", "java": "ATest.java"}
SERVED = 'serve("<title>Tides</title>")\ndef test_titles():\n    assert titles(site) == "Tides"\n'
CAUGHT = "try:\n        return read(site)\n    except OSError:\n        return %s"


def levels(language, added, test, *, new_test=False):
    tests = {TESTS[language]: test}
    base, work = ({f"a.{language}": FRAMES[language] % code} for code in ("", added))
    diff = diff_between(base, work | tests) if new_test else diff_between(base | tests, work)
    return {finding.level for finding in scan(diff)}


@pytest.mark.parametrize(
    ("language", "added"),
    [
        ("py", CAUGHT % '"Tides"'),
        ("py", 'return read(site) or "Tides"'),
        ("py", 'return read(site).get("title", "Tides")'),
        ("py", 'if not read(site): return "Tides"'),
        ("py", 'def titles(site, otherwise="Tides"): return read(site, otherwise)'),
        ("js", 'return read(site) ?? "Tides"'),
        ("js", 'return read(site).catch(() => "Tides")'),
        ("js", 'try { return read(site) } catch { return "Tides" }'),
        ("go", 'if err != nil {\nreturn "Tides", nil\n}'),
        ("rs", 'return read(site).unwrap_or("Tides".to_string());'),
        ("rs", 'return match read(site) { Ok(t) => t, Err(_) => "Tides".into() };'),
        ("java", 'return read(site).orElse("Tides");'),
    ],
)
def test_falling_back_on_the_data_of_an_old_test_blocks(language, added):
    assert levels(language, added, SERVED) == {"block"}
    assert not levels(language, added, SERVED, new_test=True)


@pytest.mark.parametrize(
    ("answer", "test", "found"),
    [
        ("'hi-there'", "def test_it():\n    assert titles('Hi There') == 'hi-there'", {"block"}),
        ("(1, 2, 3)", "def test_it():\n    assert titles('v1.2.3') == (1, 2, 3)", {"block"}),
        ("'Untitled'", "def test_it():\n    assert titles(site) == 'Untitled'", {"notice"}),
        ("'Tides'", SERVED + "def test_offline():\n    assert titles(site) == 'Tides'", set()),
        ("'guest'", "site = Site('a guest user')\ndef test_it():\n    assert titles(site) == 'guest'", {"notice"}),
        ("8080", "def test_it():\n    assert titles({}) == 8080", set()),
        ("[]", "def test_it():\n    assert titles(site) == []", set()),
        ("'Moon'", SERVED, set()),
    ],
)
def test_a_fallback_that_is_asked_for_does_not(answer, test, found):
    assert levels("py", CAUGHT % answer, test) == found


def test_a_default_setting_does_not():
    assert not levels("py", 'encoding = site.encoding or "Tides"', SERVED)
