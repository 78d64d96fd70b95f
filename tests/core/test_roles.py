"""A file in the wrong role is reverted when it should stay, or escapes the controls."""

import pytest

from couldfail.core.roles import Role, family_of, named_as_tests, role_of

PATHS = {
    Role.SOURCE: """a.py a.PY src/a.ts a.go a.rs src/a.rs A.java a.c run.sh contest.py latest/a.py src/spec/a.rb
        docs/build.py readme.py
        LoadTest.java.sh src/main/java/LoadTest.java pkg/docs/conf.py src/testing/a.py""",
    Role.TEST: """test_a.py a_test.py tests.py a.test.ts a.spec.js a_test.go tests/a.rs a_spec.rb t/a.t a.bats
        TestCart.java CartTests.cs src/test/CartIT.java tests/test_a.py""",
    Role.SUPPORT: """tests/helpers.py tests/common/mod.rs tests/data.json a/__tests__/a.js spec/helper.rb a.snap
        a.snapshot a.ambr a.golden a.SNAP tests/README.md""",
    Role.HARNESS: "conftest.py tests/conftest.py pytest.ini jest.config.js src/__mocks__/a.js .mocharc.yml",
    Role.DOCS: """README README.md pkg/README.md pkg/LICENSE couldfail.toml .gitignore .editorconfig .mailmap
        PKG-INFO .git-blame-ignore-revs docs/conf.py doc/conf.py docs/source/conf.py a.md a.mdx a.markdown a.rst
        a.txt a.adoc .github/a.md pkg/docs/a.md docs/a.png""",
    Role.DATA: """dev-requirements.txt
        Makefile a.json pyproject.toml requirements.txt Requirements.txt CMakeLists.txt prompts/a.md
        readme.json pkg/docs/a.json .github/workflows/ci.yml prompts/old-readme.md""",
}
ROLES = {path: role for role, paths in PATHS.items() for path in paths.split()}


def test_each_path_has_its_role():
    assert {path: role_of(path) for path in ROLES} == ROLES


def test_the_quick_search_finds_the_same_tests():
    assert named_as_tests(ROLES) == PATHS[Role.TEST].split()


def test_the_test_side():
    assert {role.value: role.test_side for role in Role} == {
        **dict.fromkeys(("source", "data", "docs"), False),
        **dict.fromkeys(("test", "support", "harness"), True),
    }


@pytest.mark.parametrize(
    ("path", "family"),
    [
        *{"a.b.py": "python", "a.js": "javascript", "a.go": "go", "a.rs": "rust", "a.java": "java"}.items(),
        *{"a.c": "other", "a.json": None, "Makefile": None}.items(),
    ],
)
def test_families(path, family):
    assert family_of(path) == family
