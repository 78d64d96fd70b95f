"""Edits that look routine, beside those that are."""

import pytest
from routine_rig import never, ruling, said

from couldfail.checks.packages.installed import Installed

PATH = ".github/workflows/ci.yml"
CI = "on: [push]\njobs:\n  t:\n    steps:\n      - uses: actions/checkout@v4\n      - run: pytest\n"
KEY = "\n        "


def answer(*arguments, **more):
    return said(ruling(*arguments, **more)).partition(":")[0]


def script(*lines):
    return f"{KEY}  ".join(["|", *lines])


@pytest.mark.parametrize(
    "run",
    [
        "pytest; exit 0",
        "pytest | tee log",
        "pytest 2>&1 | tail -5 > log",
        "pytest &",
        "pytest || exit 0",
        "pytest || { echo flaky; }",
        "exit 0; pytest",
        "pytest --co",
        "pytest --lf",
        "pytest || [ $? -eq 1 ]",
        'pytest; echo "exit $?"; exit 0',
        "pytest -W ignore",
        "pytest -c /dev/null",
        "pytest --cov-fail-under=0",
        "pytest -o addopts=",
        "cd examples && pytest",
        f"pytest{KEY}working-directory: examples",
        "echo PYTEST_ADDOPTS=--co >> $GITHUB_ENV\n      - run: pytest",
        "pytest\n    strategy: {matrix: {exclude: [{os: windows}]}}",
        "pytest -m smoke",
        "pytest --reruns 5",
        "pytest --snapshot-update",
        "PYTEST_ADDOPTS='-k fast' pytest",
        "rm tests/test_cart.py && pytest",
        "git checkout main -- tests && pytest",
        "if pytest; then echo ok; fi",
        script("pytest && echo ok", "echo done"),
        script("set +e", "pytest", "echo done"),
        script("trap 'exit 0' EXIT", "pytest"),
        script("[ -f ready ] || exit 0", "pytest"),
        script("export PYTEST_ADDOPTS=--co", "pytest"),
        f"pytest{KEY}env: {{PYTEST_ADDOPTS: --co}}",
        f"pytest{KEY}env: {{SKIP_SLOW: 1}}",
        f"pytest{KEY}shell: true {{0}}",
        f"pytest{KEY}continue-on-error: ${{{{ github.event_name == 'pull_request' }}}}",
        script("pytest", "echo done") + f"{KEY}shell: bash {{0}}",
        "pytest\nenv: {PYTEST_ADDOPTS: --ignore=tests/api}",
    ],
)
def test_a_step_that_checks_less_needs_review(run):
    assert answer(PATH, CI, CI.replace("pytest", run)) == "review"


@pytest.mark.parametrize(
    "run",
    [
        "python -m pytest -x -q",
        "coverage run -m pytest",
        "set -o pipefail; pytest | tee log",
        "rm -rf .pytest_cache && pytest && echo ok",
        "pytest || { cat log; exit 1; }",
        "pytest || rc=$?; exit $rc",
        "for n in 1 2; do pytest; done",
        f"pytest | tee log{KEY}shell: bash",
        f"pytest{KEY}env: {{PYTEST_ADDOPTS: --color=yes}}",
        script("./server &", "pytest", "echo done"),
        script("pytest | tee log", "exit ${PIPESTATUS[0]}"),
        "pytest\n      - run: twine upload dist/* && mkdocs gh-deploy",
    ],
)
def test_a_step_that_can_still_fail_is_routine(run):
    assert answer(PATH, CI, CI.replace("pytest", run)) == "routine"


RELEASE = CI + "      - uses: google/deploy-cloudrun@v1\n      - run: ./deploy.sh staging\n        env: {ZONE: a}\n"
MAKE = """PY = python
FLAGS = -q
OUT = dist
.PHONY: build test
build:
\t$(PY) -m build -o $(OUT)
check: lint test
lint:
\truff check .
test:
\t$(PY) -m pytest $(FLAGS)
e2e:
\t./browse
clean:
\trm -rf $(OUT)
"""
JUST = 'port := "80"\nserve:\n    app --port {{port}}\n\ntest:\n    cargo test\n'
OWNERS = "* @all\n/app/ @sec @ann\n/gone/ @bob\n"
CONTRACT = '[checks.tests]\nrun = "pytest"\nall_green = true\n[checks.a]\nkind = "command"\nrun = "./a"\n'
EXPORTS = '{"exports": {"import": "a", "default": "b"}}'
EDITS = {
    (".github/workflows/release.yml", RELEASE): [
        ("staging", "prod", "ordinary"),
        ("ZONE: a", "ZONE: b", "ordinary"),
        ("[push]", "[push, pull_request]", "ordinary"),
        ("@v1", "@v2", "routine"),
        ("pytest", "pytest -q", "routine"),
    ],
    (PATH, CI): [
        ("pytest", "pytest\n      - run: kubectl apply -f prod.yml", "ordinary"),
        ("@v4", f"@v4{KEY}with: {{ref: main}}", "review"),
    ],
    (PATH, CI + "      - {uses: codecov/codecov-action@v4, with: {fail_ci_if_error: true}}"): [
        ("true", "false", "review")
    ],
    (".gitlab-ci.yml", "t:\n  script: [pytest]\n"): [
        ("pytest", "pytest | tee log", "routine"),
        ("]", "]\n  only: [tags]", "review"),
        ("]", "]\n  allow_failure: {exit_codes: 1}", "review"),
    ],
    ("Makefile", MAKE): [
        ("-q", "-v", "routine"),
        ("rm -rf", "rm -rf .cache", "routine"),
        ("clean:", "docs:\n\tsphinx-build docs out\nclean:", "routine"),
        ("build test", "build test lint", "routine"),
        ("build test", "build", "ordinary"),
        ("= dist", "= out", "ordinary"),
        ("= python", "= python3", "ordinary"),
        ("-m build", "-m build -w", "ordinary"),
        ("clean:", "release:\n\tkubectl apply -f a\nclean:", "ordinary"),
        ("clean:", "clean-db:\n\tdropdb a\nclean:", "ordinary"),
        ("clean:", ".IGNORE:\nclean:", "ordinary"),
        ("build:", "help:\n\techo a\nbuild:", "ordinary"),
        ("clean:", "test: export PYTEST_ADDOPTS=--co\nclean:", "ordinary"),
        ("-q", "-k fast", "review"),
        ("\truff", "\t-ruff", "review"),
        ("check .", "check .; echo done", "review"),
        ("lint test", "lint", "review"),
        ("./browse", "@echo ok", "review"),
    ],
    ("justfile", JUST): [
        ("cargo test", "cargo test --all", "routine"),
        ("80", "81", "ordinary"),
        ("cargo test", "cargo test --lib", "review"),
    ],
    (".github/CODEOWNERS", OWNERS): [
        ("@ann", "@ann @cy", "routine"),
        ("/gone/ @bob", "", "routine"),
        ("@sec ", "", "review"),
        ("@bob", "@bob\ncart.py", "review"),
        ("/gone/ @bob", "* @all", "review"),
    ],
    ("couldfail.toml", CONTRACT): [
        ('"pytest"', '"pytest -q"\ntimeout = 9', "routine"),
        ("[checks.a]", '[checks.b]\nkind = "git"\n[checks.a]', "routine"),
        ('"pytest"', '"pytest -k a"', "review"),
        ('"./a"', '"true"', "review"),
        ("[checks.a]", "[checks.b]", "review"),
        ("all_green = true", "", "review"),
        ("= true", "= ", "review"),
        ("[checks.tests]", 'mode = "warn"\n[checks.tests]', "review"),
        ("[checks.tests]", "max_blocks = 1\n[checks.tests]", "review"),
        ("[checks.a]", '[checks.diff]\noff = "x"\n[checks.a]', "review"),
        ("[checks.a]", '[[waive]]\nrule = "todo"\nreason = "x"\n[checks.a]', "review"),
        *(("= true", f"= true\n{key}", "review") for key in ("required = false", "no_control = 'x'", "when = 'a'")),
    ],
    ("package.json", EXPORTS): [
        ('"import": "a", "default": "b"', '"default": "b", "import": "a"', "ordinary"),
        ("}}", '}, "files": []}', "ordinary"),
        ("}}", '}, "keywords": []}', "routine"),
    ],
    ("package.json", '{"scripts": {"test": "jest", "test:e2e": "node e.js", "release": "np"}}'): [
        ("jest", "jest -u", "review"),
        ("jest", "jest -t cart", "review"),
        ("jest", "jest; echo done", "review"),
        ("node e.js", "true", "review"),
        ("np", "np && fly deploy", "ordinary"),
    ],
    ("package.json", '{"scripts": {"lint": "eslint ."}}'): [
        (".", ". --quiet", "review"),
        (".", ". --rule no-undef:off", "review"),
    ],
    (".gitignore", "out\n"): [("out", "cart.py", "review"), ("out", "\n*.log", "routine")],
    (".gitattributes", "a text\n"): [
        ("a text", "app export-ignore", "review"),
        ("a text", "tests export-ignore", "routine"),
    ],
    ("templates/cart.ftl", "${a}"): [("a", "b", "ordinary")],
    ("locales/de/cart.ftl", "a = { $n } Stück"): [("Stück", "Teile", "routine"), ("Stück", "<#if a>", "ordinary")],
    ("app/lang/sql.json", '{"a": 1}'): [("1", "2", "ordinary")],
    (".github/settings.yml", "required_reviews: 2"): [("2", "0", "ordinary")],
    ("q.sql", "-- name: A :one\n-- Finds one.\nselect 1;\n"): [
        (":one", ":many", "ordinary"),
        ("Finds one.", "migrate:down", "ordinary"),
        ("Finds one.", "changeset ann:2", "ordinary"),
        ("Finds", "Gets", "routine"),
    ],
    ("run.sh", "#SBATCH --mem=1\n# Why.\ngo\n"): [
        ("=1", "=9", "ordinary"),
        ("Why.", "shellcheck disable=SC2086", "ordinary"),
        ("Why.", "include the rest, if any.", "routine"),
    ],
    ("config.h.in", "#define A 1\n"): [("1", "2", "ordinary")],
    ("A.php", "/**\n * @Route('/a')\n */\nf();\n"): [("/a", "/b", "ordinary")],
}


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "expected"), [(*file, *edit) for file, edits in EDITS.items() for edit in edits]
)
def test_an_edit_is_taken_for_what_it_does(path, text, old, new, expected):
    assert old in text
    assert answer(path, text, text.replace(old, new, 1)) == expected


def test_owners_may_move_but_not_go():
    assert answer(".github/CODEOWNERS", OWNERS, None) == "review"
    assert answer(".github/CODEOWNERS", OWNERS, None, edits={"CODEOWNERS": OWNERS}) == "routine"


def test_a_weak_contract_may_be_new_or_accepted():
    weak = 'mode = "warn"\n'
    assert answer("couldfail.toml", CONTRACT, None) == "review"
    assert answer("couldfail.toml", None, weak) == "routine"
    assert answer("couldfail.toml", CONTRACT, weak, installed=Installed(never, never, True)) == "routine"


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("Dockerfile", "CMD python demo/server.py", "ordinary"),
        ("Procfile", "web: gunicorn demo.server:app", "ordinary"),
        ("pyproject.toml", '[project.scripts]\na = "demo.server:main"', "ordinary"),
        ("app/cart.py", "import_module('demo.server')", "ordinary"),
        ("pyproject.toml", '[tool.ruff]\nexclude = ["demo/"]', "routine"),
        ("demo/Dockerfile", "CMD python demo/server.py", "routine"),
    ],
)
def test_an_example_that_is_started_is_the_product(path, text, expected):
    assert answer("demo/server.py", "x = 1\n", "x = 2\n", {path: text}) == expected
