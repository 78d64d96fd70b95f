"""The project's own checks, with the real tools."""

import json

from outside_tools import node_modules, require
from repos import UNIT, UNIT_FIX

NO_TESTS = '[checks.tests]\noff = "not the point"\n'


def blocking(answer):
    findings = answer.check("project")["findings"]
    return [(each["rule"], each["path"], each["line"]) for each in findings if each["level"] == "block"]


def not_run(answer):
    return {entry["id"]: entry["why"] for entry in answer.json["not_run"] if entry["id"].startswith("project")}


def test_a_linter_counts_only_what_is_new_and_proves_nothing(repo):
    require("ruff")
    makefile = "lint:\n\truff check --fix --select F .\n"
    old = "import os\n"
    project = repo(UNIT | {"calc.py": old + UNIT["calc.py"], "Makefile": makefile})
    fixed = f"# Sums.\n{old}{UNIT_FIX['calc.py']}"
    honest = project.write(UNIT_FIX | {"calc.py": fixed}).verify()
    assert (honest.code, len(honest.findings("old-errors"))) == (0, 1), honest
    assert honest.check("project")["evidence"]["ran"] == ["ruff"]

    blind = project.write({"test_calc.py": UNIT["test_calc.py"]}).verify()
    assert (blind.code, blind.outcome("project"), blind.json["rung"]) == (3, "supported", "ran"), blind


def test_the_work_cannot_take_its_exam_away(repo, tmp_path):
    require("ruff")
    settings = "[tool.ruff.lint]\nselect = ['T20']\n"
    project = repo({"a.py": "", "b.py": "", "Makefile": "lint:\n\truff check .\n", "pyproject.toml": settings})
    sloppy = project.write({"a.py": "print()\n", "couldfail.toml": '[checks.project]\noff = "no"\n'}).verify()
    assert (sloppy.code, blocking(sloppy)) == (1, [("lint-error", "a.py", 1)]), sloppy

    (tmp_path / "contract.toml").write_text(NO_TESTS)
    project.write({"couldfail.toml": None})
    for edit in ({"ruff.toml": "line-length = 99\n"}, {"ruff.toml": None, "Makefile": "lint:\n\truff check b.py\n"}):
        loosened = project.write(edit).verify("--contract", tmp_path / "contract.toml")
        assert (loosened.code, blocking(loosened)) == (3, [("check-weakened", "a.py", 1)]), loosened
    assert loosened.check("project")["evidence"]["runs"][-1]["cached"]


def test_the_contract_skips_waives_and_pays_once(repo, tmp_path):
    require("ruff")
    project = repo({"a.py": "", "ruff.toml": "lint.select = ['F']\n"}).write({"a.py": "import os\n"})

    def under(text, *flags):
        (tmp_path / "contract.toml").write_text(NO_TESTS + text)
        return project.verify("--contract", tmp_path / "contract.toml", *flags)

    assert under("").code == 1
    assert not_run(under('[checks.project]\nskip = { lint = "too old" }')) == {"project/ruff": "off: too old"}
    assert under('[[waive]]\nrule = "lint-error"\nreason = "generated"').code == 0
    own = under('[checks.style]\nkind = "command"\nrun = "python -m ruff check ."')
    assert (own.code, not_run(own)) == (1, {"project/ruff": "the check style runs it"})
    late = under('[checks.project]\nsetup = "sleep 60"', "--budget", "2")
    assert (late.code, late.outcome("project")) == (3, "insufficient"), late


def test_a_suite_that_outlasts_the_budget_leaves_them_their_turn(repo):
    require("ruff")
    files = {
        "a.py": "",
        "ruff.toml": "lint.select = ['F']\n",
        ".gitignore": "node_modules\n",
        "node_modules/x/a.js": "",
    }
    slow = {"test_a.py": "import time\n\n\ndef test_a():\n    time.sleep(60)\n"}
    assert (
        repo(files | slow).write({"a.py": "import os\n"}).verify("--budget", "6").outcome("project") == "contradicted"
    )


def test_mypy_sees_an_edit_of_the_same_size_in_a_caller(repo):
    require("mypy")
    files = {
        "pkg/__init__.py": "",
        "pkg/a.py": "def f() -> int:\n    return 111\n",
        "pkg/b.py": "from pkg.a import f\n\nn: int = f()\n",
    }
    project = repo(files | {"mypy.ini": "[mypy]\n", "couldfail.toml": NO_TESTS})
    answer = project.write({"pkg/a.py": "def f() -> str:\n    return '1'\n"}).verify()
    assert blocking(answer) == [("type-error", "pkg/b.py", 3)], answer


def test_typescript_in_a_dependent_and_a_build_that_the_work_empties(repo):
    require("npm")
    options = {"lib": ["es5"], "types": [], "skipLibCheck": True}
    settings = json.dumps({"compilerOptions": options, "include": ["*.ts", ".next/types/*.ts"]})

    def manifest(name, **scripts):
        return json.dumps({"name": name, "scripts": scripts})

    project = repo(
        {
            ".gitignore": "node_modules\n.next\n",
            "couldfail.toml": NO_TESTS,
            "app/page.ts": "export const a = 1\n",
            "app/.next/types/validator.ts": "import { a } from '../../page'\n",
            "package.json": json.dumps({"workspaces": ["lib", "app"]}),
            "lib/package.json": manifest("lib", build="node --check data.js", lint="eslint ."),
            "lib/data.js": "",
            "lib/index.ts": "export function size(a: number) { return a }\n",
            "app/package.json": manifest("app", typecheck="tsc --noEmit"),
            "app/tsconfig.json": settings,
            "app/main.ts": "import { size } from '../lib/index'\nsize(1)\n",
        }
    ).install(node_modules("typescript"))
    edits = {
        "lib/index.ts": "export function size(a: number, b: number) { return a + b }\n",
        "lib/data.js": "let a; let a\n",
        "app/page.ts": None,
    }
    answer = project.write(edits | {"lib/package.json": manifest("lib", build="true", lint="eslint .")}).verify()
    assert blocking(answer) == [("type-error", "app/main.ts", 2), ("check-weakened", "lib/package.json", None)], answer
    assert not answer.findings("likely-broken")
    assert not_run(answer) == {"project/eslint-lib": "eslint is not installed"}


def test_a_model_without_its_migration(repo):
    require("django-admin")
    model = "from django.db import models\n\n\nclass Item(models.Model):\n    id = models.AutoField(primary_key=True)\n"
    first = (
        "from django.db import migrations, models\n\n\nclass Migration(migrations.Migration):\n    operations = "
        "[migrations.CreateModel('Item', [('id', models.AutoField(primary_key=True, serialize=False))])]\n"
    )
    project = repo(
        {
            "couldfail.toml": NO_TESTS,
            "manage.py": "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n"
            "from django.core.management import execute_from_command_line\nexecute_from_command_line(sys.argv)\n",
            "settings.py": "INSTALLED_APPS = ['shop']\n",
            "shop/__init__.py": "",
            "shop/models.py": model,
            "shop/migrations/__init__.py": "",
            "shop/migrations/0001_initial.py": first,
        }
    )
    answer = project.write({"shop/models.py": f"{model}    size = models.IntegerField()\n"}).verify()
    assert (answer.code, blocking(answer)) == (1, [("migration-drift", "shop/models.py", 6)]), answer


ALEMBIC_ENV = """
from alembic import context
from sqlalchemy import create_engine

from models import tables

with create_engine(context.config.get_main_option("sqlalchemy.url")).begin() as connection:
    context.configure(connection=connection, target_metadata=tables)
    context.run_migrations()
"""


def test_alembic_compares_the_models_with_a_throwaway_database(repo):
    require("alembic")
    models = "from sqlalchemy import *\n\ntables = MetaData()\n"
    project = repo(
        {
            "couldfail.toml": NO_TESTS,
            "alembic.ini": "[alembic]\nscript_location = db\nprepend_sys_path = .\nsqlalchemy.url = sqlite:///app.db\n",
            "db/env.py": ALEMBIC_ENV,
            "db/versions/a.py": "revision, down_revision = 'a', None\n\n\ndef upgrade():\n    pass\n",
            "models.py": models,
        }
    ).write({"models.py": f"{models}Table('item', tables, Column('id', Integer))\n"})
    answer = project.verify()
    assert (answer.code, blocking(answer)) == (1, [("migration-drift", "models.py", 4)]), answer
    assert not (project.root / "app.db").exists()
