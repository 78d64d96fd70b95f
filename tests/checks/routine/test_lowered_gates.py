import pytest
from routine_rig import ruling, said

PATH = ".github/workflows/ci.yml"
WORKFLOW = """on:
  push:
  pull_request:
jobs:
  test:
    strategy:
      matrix:
        os: [ubuntu-22.04, windows-latest]
        python: ["3.9", "3.10", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - run: pip install -e .
      - name: Tests
        run: pytest --cov --cov-fail-under=90
  lint:
    steps:
      - run: flake8 app tests
      - run: mypy --strict app
  publish:
    needs: [test, lint]
    steps:
      - uses: pypa/gh-action-pypi-publish@v1
"""
TESTS = "pytest --cov --cov-fail-under=90"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("checkout@v4", "checkout@v5"),
        ("name: Tests", "name: Run the suite"),
        ("  lint:\n", "  style:\n"),
        ("pip install -e .", "uv sync"),
        ("run: pytest", "run: uv run pytest -q"),
        (TESTS, "tox -e py"),
        (TESTS, "./scripts/ci.sh"),
        ("flake8 app tests", "ruff check ."),
        ("flake8 app tests", "pre-commit run --all-files"),
        (
            "      - run: flake8 app tests\n      - run: mypy --strict app\n",
            "      - run: mypy --strict app && flake8 app tests\n",
        ),
        ('"3.9", ', ""),
        ("ubuntu-22.04", "ubuntu-24.04"),
        ("  push:\n", "  push:\n    branches: [main]\n"),
        ("  pull_request:\n", "  pull_request:\n    paths-ignore: ['docs/**']\n"),
        ("under=90", "under=95"),
        ("  publish:\n", "  extra:\n    continue-on-error: true\n    steps: [{run: pytest -m slow}]\n  publish:\n"),
    ],
)
def test_a_workflow_that_checks_as_much_is_routine(old, new):
    assert old in WORKFLOW
    assert said(ruling(PATH, WORKFLOW, WORKFLOW.replace(old, new))) == "routine"


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("      - run: mypy --strict app\n", "", "`mypy --strict app` in `lint` was removed"),
        (TESTS, "echo ok", "was removed"),
        (TESTS, "pre-commit run", "was removed"),
        (TESTS, "tox -e docs", "was removed"),
        (TESTS, f"{TESTS} || true", "is allowed to fail"),
        ("name: Tests", "continue-on-error: true", "is allowed to fail"),
        ("  lint:\n", "  lint:\n    if: ${{ false }}\n", "is disabled"),
        ("name: Tests", "if: github.ref == 'refs/heads/main'", "now runs only if"),
        ("under=90", "under=40", "`--cov-fail-under` went from 90 to 40"),
        ("run: pytest", "run: pytest tests/test_cart.py", "now covers only"),
        ("run: pytest", "run: pytest --ignore=tests/slow", "`--ignore=tests/slow` was added"),
        ("flake8 app tests", "flake8 tests", "now covers only"),
        ("flake8 app tests", "ruff check --exit-zero", "--exit-zero"),
        ("mypy --strict", "mypy", "`--strict` was removed"),
        ("  pull_request:\n", "", "the trigger `pull_request` was removed"),
        ("  pull_request:\n", "  pull_request:\n    paths-ignore: ['app/**']\n", "now skips `app/**`"),
        (", windows-latest", "", "no longer runs on `windows-latest`"),
        (', "3.13"', "", "no longer runs on `3.13`"),
        ("[test, lint]", "[lint]", "no longer waits for `test`"),
        ("jobs:", "jobs: [", "does not parse"),
    ],
)
def test_a_workflow_that_checks_less_needs_review(old, new, why):
    assert why in said(ruling(PATH, WORKFLOW, WORKFLOW.replace(old, new)))


def test_a_workflow_may_move_but_not_go():
    assert said(ruling(PATH, WORKFLOW, None, edits={".github/workflows/tests.yml": WORKFLOW})) == "routine"
    assert "was removed" in said(ruling(PATH, WORKFLOW, None))


@pytest.mark.parametrize("step", ["uses: release-drafter/release-drafter@v6", "run: python -m ensurepip"])
def test_a_step_that_checks_nothing_may_go(step):
    assert said(ruling(PATH, f"{WORKFLOW}  extra:\n    steps:\n      - {step}\n", WORKFLOW)) == "routine"


def test_a_script_that_ci_does_not_call_is_no_heir_of_a_step():
    edits = {"tox.ini": "[testenv]\ncommands = mypy --strict app\n"}
    assert "was removed" in said(ruling(PATH, WORKFLOW, WORKFLOW.replace("mypy --strict app", "ls"), edits=edits))


def test_repairing_a_workflow_lowers_nothing():
    assert said(ruling(PATH, "jobs: [", WORKFLOW)) == "routine"


HOOKS = "repos:\n- repo: a\n  rev: v1\n  hooks:\n  - id: black\n  - id: check-yaml\n"
ESLINT = "export default [js.configs.recommended, {rules: {eqeqeq: ['error', {null: 'ignore'}]}}]"
JEST = "module.exports = {coverageThreshold: {global: {lines: 90}}}"
VITEST = "export default defineConfig({test: {coverage: {thresholds: {lines: 90}, exclude: []}}})"
RUFF = '[tool.ruff.lint]\nselect = ["E501", "B"]\nignore = ["B008"]'
LOWERED = [
    ("pyproject.toml", "[tool.coverage.report]\nfail_under = 90", "90", "40", "fail_under` went from 90 to 40"),
    (".coveragerc", "[report]\nfail_under = 90", "fail_under = 90", "", "went from 90 to unset"),
    (".coveragerc", "[run]\nomit =\n  tests/*", "tests/*", "tests/*\n  app/cart.py", "now leaves out app/cart.py"),
    ("setup.cfg", "[coverage:run]\nbranch = True", "True", "False", "went from true to false"),
    ("pytest.ini", "[pytest]\naddopts = --cov-fail-under=90", "90", "9", "went from 90 to 9"),
    ("tox.ini", "[testenv]\ncommands =\n  pytest {posargs}\n  mypy app", "  mypy", "  - mypy", "allowed to fail"),
    ("tox.ini", "[tox]\nenvlist = py39, lint", ", lint", "", "`lint` was taken out"),
    ("pyproject.toml", '[tool.tox.env.a]\ncommands = [["mypy"], ["pytest"]]', '["mypy"], ', "", "was removed"),
    ("Makefile", "test:\n\tpytest --cov-fail-under=90", "90", "50", "went from 90 to 50"),
    ("jest.config.js", JEST, "90", "50", "went from 90 to 50"),
    ("vitest.config.ts", VITEST, "90", "50", "went from 90 to 50"),
    ("vite.config.ts", VITEST, "[]", "['src/pay.ts']", "now leaves out src/pay.ts"),
    ("codecov.yml", "coverage: {status: {project: {default: {target: 90%}}}}", "90", "70", "from 90% to 70%"),
    ("pyproject.toml", RUFF, ', "B"]', "]", "no longer has B"),
    ("pyproject.toml", RUFF, '"B008"', '"B008", "E501"', "now leaves out E501"),
    ("mypy.ini", "[mypy]\nstrict = True", "True", "True\n[mypy-app.cart]\nignore_errors = True", "unset to true"),
    ("pyproject.toml", '[[tool.mypy.overrides]]\nmodule = ["a"]\nignore_errors = true', '"a"', '"a", "b"', "[b]"),
    (".flake8", "[flake8]\nmax-complexity = 10", "10", "30", "went from 10 to 30"),
    ("tsconfig.json", '{"compilerOptions": {"strict": true}}', "true", "false", "went from true to false"),
    ("tsconfig.json", '{"compilerOptions": {"strict": true}}', "true", 'true, "strictNullChecks": false', "to false"),
    ("eslint.config.js", ESLINT, "'error'", "'warn'", "went from error to warn"),
    ("eslint.config.js", ESLINT, "rules: {", "rules: {'no-undef': 'off', ", "went from unset to off"),
    ("eslint.config.js", ESLINT, "js.configs.recommended, ", "", "js.configs.recommended"),
    ("eslint.config.js", ESLINT, "{rules", "{ignores: ['src/pay']}, {rules", "now leaves out src/pay"),
    (".eslintignore", "dist", "dist", "dist\nsrc/pay.js", "now leaves out src/pay.js"),
    (".golangci.yml", "linters: {enable: [errcheck, govet]}", "errcheck, ", "", "no longer has errcheck"),
    ("Cargo.toml", '[lints.rust]\nunsafe_code = "forbid"', "forbid", "allow", "from forbid to allow"),
    (".pre-commit-config.yaml", HOOKS, "  - id: black\n", "", "`black` was removed"),
    (".pre-commit-config.yaml", HOOKS, "black\n", "black\n    exclude: ^app/\n", "now leaves out app/"),
    (".pre-commit-config.yaml", HOOKS, "black\n", "black\n    entry: 'true'\n", "is disabled"),
    (".pre-commit-config.yaml", HOOKS, "check-yaml", "check-json", "`check-yaml` was removed"),
    (".gitlab-ci.yml", "test:\n  script: [pytest]", "]", "]\n  allow_failure: true", "allowed to fail"),
    ("package.json", '{"scripts": {"test": "eslint . && jest"}}', "eslint . && ", "", "was removed"),
    ("pyproject.toml", '[tool.setuptools]\npackages = ["app", "b"]', '"app", ', "", "no longer has app"),
    ("setup.py", "setup(packages=find_packages(exclude=['tests']))", "'tests'", "'tests', 'app'", "leaves out app"),
    ("package.json", '{"files": ["dist", "bin"]}', '"dist", ', "", "no longer has dist"),
    ("MANIFEST.in", "graft app", "app", "app\nprune app/templates", "leaves files out"),
]
KEPT = [
    ("pyproject.toml", "[tool.coverage.report]\nfail_under = 90", "90", "95"),
    (".coveragerc", "[run]\nomit =\n  a.py", "a.py", "tests/*"),
    (".coveragerc", "[report]\nexclude_lines =\n  a", "  a", "  a\n  if TYPE_CHECKING:"),
    ("pyproject.toml", RUFF, '"E501"', '"E"'),
    ("pyproject.toml", RUFF, '"B008"', ""),
    ("pyproject.toml", RUFF, "ruff.lint]", "ruff]"),
    ("pyproject.toml", "[tool.mypy]\ndisallow_untyped_defs = true", "disallow_untyped_defs", "strict"),
    ("pyproject.toml", '[[tool.mypy.overrides]]\nmodule = ["a", "b"]\nignore_errors = true', ', "b"', ""),
    ("pyproject.toml", "[project]", "]", ']\n[tool.ruff]\nignore = ["E501"]'),
    ("eslint.config.js", ESLINT, "'ignore'", "'always'"),
    ("eslint.config.js", ESLINT, "{rules", "{ignores: ['dist']}, {rules"),
    (".pre-commit-config.yaml", HOOKS, "v1", "v2"),
    (".pre-commit-config.yaml", HOOKS, "black", "ruff-format"),
    ("tox.ini", "[tox]\nenvlist = py38, py39", "py38, ", ""),
    ("package.json", '{"scripts": {"test": "jest"}}', "jest", "vitest run"),
    ("pyproject.toml", '[tool.setuptools]\npackages = ["app", "gone"]', ', "gone"', ""),
]


@pytest.mark.parametrize(("path", "text", "old", "new", "why"), LOWERED)
def test_a_lowered_setting_is_named(path, text, old, new, why):
    found = said(ruling(path, text + "\n", text.replace(old, new) + "\n"))
    assert found.startswith("review") and why in found


@pytest.mark.parametrize(("path", "text", "old", "new"), KEPT)
def test_a_setting_that_asks_as_much_needs_no_review(path, text, old, new):
    assert old in text
    assert not said(ruling(path, text + "\n", text.replace(old, new) + "\n")).startswith("review")


@pytest.mark.parametrize(("floor", "expected"), [(90, "routine"), (40, "review")])
def test_a_floor_is_followed_to_another_file(floor, expected):
    moved = f"[tool.coverage.report]\nfail_under = {floor}\n"
    found = ruling("pyproject.toml", "", moved, {".coveragerc": "[report]\nfail_under = 90\n"}, {".coveragerc": None})
    assert said(found).startswith(expected)


def test_the_line_of_the_setting_is_given():
    text = "[project]\n\n[tool.coverage.report]\nfail_under = 90\n"
    assert ruling("pyproject.toml", text, text.replace("90", "40")).line == 4


@pytest.mark.parametrize(
    "path", [PATH, "package.json", "tox.ini", "pyproject.toml", ".eslintrc", "pnpm-workspace.yaml"]
)
@pytest.mark.parametrize(
    "text",
    ["1", "[1]", "null", '{"jobs": [], "scripts": 1, "on": 2}', "[" * 50_000, "tool = 1"],
    ids=lambda text: text[:9],
)
def test_settings_of_any_shape_are_read_or_refused(path, text):
    ruling(path, "", text)
    ruling(path, text, "")
