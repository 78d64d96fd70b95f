import pytest
from changed_files import diff_between

from couldfail.checks.names.data_files import broken_data
from couldfail.checks.names.python.interface import differences


@pytest.mark.parametrize(
    ("path", "old", "new", "rule"),
    [
        ("a.json", "{}", '{"a": 1 "b": 2}', "broken-syntax"),
        ("package.json", "{}", '{"a": 1,}', "broken-syntax"),
        ("tsconfig.json", "{} // a", '{"a": "//" // b', "broken-syntax"),
        ("a.toml", "a = 1", "a = 1\na = 2", "broken-syntax"),
        ("a.yml", "a: 1", "a: [1\nb: '{{ c }}'", "broken-syntax"),
        (".github/workflows/a.yml", "a: 1", "a: ${{ b }}\n c: 1", "broken-syntax"),
        ("a.json", "{}", '{"a": 1,}', "likely-broken"),
        ("a.json", "{}", "{}\n{}", "likely-broken"),
        ("a.json", "{}", "[" * 100_000, "names-partly-checked"),
        ("a.yml", "a: 1", "[" * 1000, "names-partly-checked"),
        ("tsconfig.json", "{}", '{/* a */ "b": [1,],} // c', None),
        (".vscode/settings.json", "{}", "{} // a", None),
        ("a.json", "{", "{[", None),
        ("a.json", None, "{", None),
        ("tests/bad.json", "{}", "{", None),
        ("chart/templates/a.yaml", "a: 1", "a: [", None),
        ("a.yml", "a: 1", "{% if b %}\na: 1\n{% endif %}", None),
        ("a.yml", "a: 1", "a: !Ref b\n---\nc: !!python/name:d", None),
        ("a.toml", "a = 1", "a = {\n  b = 1,\n}", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_data_file(path, old, new, rule):
    changes = diff_between({path: old}, {path: new}).changes
    assert [finding.rule for finding in broken_data(changes)] == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("old", "new", "gone", "altered"),
    [
        ("def f(a):\n    b = '('\n    return b", "def f(a):\n    return 2", "", ""),
        ("def f(\n    a,\n):\n    pass", "def f(\n    a,\n    b,\n):\n    pass", "", "f"),
        ("def f(a): pass", "@d\ndef f(a): pass", "", "f"),
        ('"""\nx = 1\n"""\nA, B = 1, 2\nC: int = 3', "", "A B C", ""),
        ("try:\n    from a import (b,\n c)\nexcept E:\n    pass", "from a import b", "c", ""),
        (
            "class A:\n    def __init__(self):\n        self.x = 1",
            "class A:\n    def __init__(self, y): pass",
            "x",
            "A",
        ),
    ],
)
def test_what_a_python_file_no_longer_offers(old, new, gone, altered):
    (change,) = diff_between({"a.py": old}, {"a.py": new}).changes
    assert differences(change) == (set(gone.split()), set(altered.split()))
