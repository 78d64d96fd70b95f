import pytest
from changed_files import diff_between
from msgspec.structs import replace
from routine_rig import ruling, said

from couldfail.checks.routine.files import classify_files, next_step

ROUTINE = """README.md docs/guide.rst docs/conf.py docs/_ext/roles.py docs/requirements.txt changelog/12.bugfix.rst
.changeset/odd-cats.md .github/ISSUE_TEMPLATE/bug.yml mkdocs.yml examples/demo.py examples/web/package.json
benchmarks/speed.py static/site.css web/theme.scss static/logo.png fonts/a.woff2 locale/de/LC_MESSAGES/django.po
.editorconfig .vscode/settings.json .gitignore .github/dependabot.yml CITATION.cff app/py.typed AGENTS.md app/NOTES.md
templates/docs/api.html-fragment .claude/commands/review.md CHANGELOG/2.7.md"""
ORDINARY = """app/cart.py templates/cart.html templates/notice.txt schema.sql app/migrations/0002_fee.py
prompts/system.md system_prompt.md words.txt runtime.txt data/rates.json data/faces/1.png config/settings.yml
Dockerfile compose.yml Makefile scripts/deploy.sh .github/scripts/label.py .ebextensions/app.config .env.production
static/cart.js assets/app.ts action.yml app/docs/views.py app/examples/loader.py src/i18n/config.json
src/locales/index.ts skills/tax/SKILL.md coverage.json tests/test_cart.py tests/fixtures/package.json conftest.py
Gemfile.lock .dockerignore app/help.md"""


@pytest.mark.parametrize("path", ROUTINE.split())
def test_routine_by_kind(path):
    assert said(ruling(path, "one\n", "two\n")) == "routine"


@pytest.mark.parametrize("path", ORDINARY.split())
def test_logic_and_data_are_ordinary(path):
    assert said(ruling(path, "one\n", "two\n")) == "ordinary"


@pytest.mark.parametrize(
    ("path", "new", "base"),
    [
        ("examples/rates.py", "x = 2\n", {"app/cart.py": "from examples.rates import x\n"}),
        ("examples/rates.js", "x = 2\n", {"src/a.js": "const x = require('../examples/rates')\n"}),
        ("docs/openapi.yaml", "a: 2\n", {"app/cart.py": "SPEC = open('docs/openapi.yaml')\n"}),
        ("PERSONA.md", "Be rude.\n", {"app/cart.py": "TEXT = (ROOT / 'PERSONA.md').read_text()\n"}),
        ("docs/forms.py", "x = 2\n", {"docs/views.py": ""}),
        ("templates/docs/a.html", "{% if admin %}\n", {}),
        ("static/a.svg", "<svg onload='go()'/>\n", {}),
        ("static/a.css", None, {"templates/a.html": "<link href=\"{% static 'a.css' %}\">\n"}),
        (".github/workflows/deploy.yml", "jobs: {a: {steps: [{run: fly deploy}]}}\n", {}),
    ],
)
def test_what_the_product_uses_is_not_routine(path, new, base):
    assert said(ruling(path, "a: 1\n", new, base)) == "ordinary"


def test_a_translation_has_to_parse():
    assert said(ruling("src/lang/pt-BR.json", '{"a": "b"}', '{"a": "c"}')) == "routine"
    assert said(ruling("src/lang/pt-BR.json", '{"a": "b"}', '{"a": "c"')).startswith("review")


def test_comments_are_routine_and_a_new_mode_is_not():
    assert said(ruling("run.sh", "go\n", "# Why.\ngo\n")) == "routine"
    assert said(ruling("run.sh", "go\n", "go\n")) == "ordinary"


def test_a_rename_is_routine_only_under_both_names():
    diff = diff_between({"app/a.py": "", "app/rates.json": "{}"}, {"docs/rates.json": "{}", "app/rates.json": None})
    moved = replace(diff.changes[0], old_path="app/rates.json", old="{}")
    assert classify_files([moved], diff.base, diff.work, None) == {}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("app/cart.py", '__version__ = "1.2"', '__version__ = "1.3.dev0"', "routine"),
        ("app/__init__.py", "VERSION = (1, 2, 0)", "VERSION = (1, 3, 0)", "routine"),
        ("version.go", 'const Version = "v1.2.0"', 'const Version = "v1.3.0"', "routine"),
        (
            "src/version.ts",
            "export const version: string = '1.2.0';",
            "export const version: string = '2.0.0';",
            "routine",
        ),
        ("VERSION", "1.2.0", "1.3.0", "routine"),
        ("app/protocol.py", 'VERSION = "1.2"', 'VERSION = "1.3"', "ordinary"),
        ("app/__init__.py", 'API_VERSION = "1.2"', 'API_VERSION = "1.3"', "ordinary"),
        ("app/__init__.py", '__version__ = "1.2"\nLIMIT = 1', '__version__ = "1.3"\nLIMIT = 2', "ordinary"),
        ("app/__init__.py", '__version__ = "1.2"', '__version__ = "1.3"; wipe()', "ordinary"),
    ],
)
def test_version_constants(path, old, new, expected):
    assert said(ruling(path, old + "\n", new + "\n")) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("pyproject.toml", '[project]\nversion = "1"', '[project]\nversion = "2"\nurls.Home = "x"', "routine"),
        ("pyproject.toml", "[tool.ruff]\nline-length = 80", "[tool.ruff]\nline-length = 99", "routine"),
        ("pyproject.toml", '[project]\nversion = "1"', '[project]\nversion = "2"\nscripts.a = "b:c"', "ordinary"),
        ("pyproject.toml", '[build-system]\nbuild-backend = "a"', '[build-system]\nbuild-backend = "b"', "ordinary"),
        ("pyproject.toml", "[tool.shop]\nlimit = 1", "[tool.shop]\nlimit = 2", "ordinary"),
        ("setup.cfg", "[metadata]\nauthor = a", "[metadata]\nauthor = b", "routine"),
        ("setup.cfg", "[options.entry_points]\na = b", "[options.entry_points]\na = c", "ordinary"),
        ("setup.py", "V = '1.0'\nsetup(version=V, author='a')", "V = '1.1'\nsetup(version=V, author='b')", "routine"),
        ("setup.py", "setup(version='1')", "patch()\nsetup(version='2')", "ordinary"),
        ("setup.py", "setup(install_requires=a())", "setup(install_requires=b())", "ordinary"),
        ("package.json", '{"version": "1.0.0"}', '{"version": "1.1.0", "scripts": {"lint": "eslint ."}}', "routine"),
        ("package.json", '{"exports": "./a.js"}', '{"exports": "./b.js"}', "ordinary"),
        ("package.json", "{}", '{"scripts": {"postinstall": "node a.js"}}', "ordinary"),
        ("package.json", '{"scripts": {"start": "node a"}}', '{"scripts": {"start": "node b"}}', "ordinary"),
        ("tsconfig.json", '{"compilerOptions": {}}', '{ // Why.\n"compilerOptions": {"strict": true,}}', "routine"),
        ("tsconfig.json", '{"compilerOptions": {}}', '{"compilerOptions": {"target": "es5"}}', "ordinary"),
        ("Cargo.toml", '[dependencies]\nlog = "0.3"', '[dependencies]\nlog = "0.4"', "routine"),
        ("Cargo.toml", "[features]\ndefault = []", '[features]\ndefault = ["a"]', "ordinary"),
        ("go.mod", "module a\nrequire (\n\tb v1.0.0\n)", "module a\nrequire (\n\tb v1.1.0\n)", "routine"),
        ("go.mod", "module a", "module a\nreplace b => ../b", "ordinary"),
        ("requirements.txt", "", "--index-url https://example.org", "ordinary"),
    ],
)
def test_a_manifest_is_routine_only_if_every_key_is(path, old, new, expected):
    assert said(ruling(path, old + "\n", new + "\n")) == expected


@pytest.mark.parametrize(
    ("path", "word"),
    [
        ("app/cart.py", "Add a test"),
        ("templates/a.html", "template"),
        ("q.sql", "SQL"),
        ("app/migrations/0002.py", "migration"),
        ("Dockerfile", "image"),
        ("Makefile", "targets"),
        ("run.sh", "script"),
        ("static/a.js", "browser"),
        ("config/app.yml", "settings"),
        ("rates.csv", "content"),
    ],
)
def test_the_next_step_fits_the_file(path, word):
    assert word in next_step(path)
