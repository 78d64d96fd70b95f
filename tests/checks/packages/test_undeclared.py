import json

import pytest
from changed_files import diff_between

from couldfail.checks.packages.undeclared import scan

DECLARED = "['PyYAML', 'pillow', 'python-dateutil', 'psycopg2-binary', 'google-cloud-storage']"
PYTHON = {
    "pyproject.toml": f"[project]\ndependencies = {DECLARED}\n[dependency-groups]\ndev = ['rich']\n",
    "src/app/__init__.py": "",
    "src/app/old.py": "import werkzeug\n",
    "src/app/redis.py": "",
}
NODE = {
    "package.json": json.dumps({"dependencies": {"ms": "2"}, "devDependencies": {"chalk": "5"}}),
    "packages/ui/package.json": '{"name": "@shop/ui"}',
    "tsconfig.json": '{"compilerOptions": {"paths": {"@lib/*": ["src/lib/*"]}}}',
    "src/utils/a.ts": "",
}


def messages(base, path, text, edits=None):
    return [finding.message for finding in scan(diff_between(base, {path: text} | (edits or {})))]


@pytest.mark.parametrize(
    ("base", "path", "text", "expected"),
    [
        (PYTHON, "src/app/a.py", "from packaging.version import Version\n", "`packaging`, which the project does not"),
        (PYTHON, "src/app/a.py", "def f():\n    import rich\n", "`rich`, which is declared only for development"),
        (PYTHON, "src/app/a.py", "import redis\n", "`redis`"),
        ({"requirements.txt": "six\n"}, "a.py", "import requests\n", "`requests`"),
        (NODE, "src/a.ts", "import { get } from 'lodash/fp'\n", "`lodash`, which the project does not"),
        (NODE, "src/a.js", "const chalk = require('chalk')\n", "only for development"),
        (NODE, "src/a.js", "export * from '@scope/name/deep'\n", "`@scope/name`"),
    ],
)
def test_it_names_the_package(base, path, text, expected):
    (message,) = messages(base, path, text)
    assert expected in message


@pytest.mark.parametrize(
    ("base", "path", "text"),
    [
        (PYTHON, "src/app/a.py", "import os, yaml, PIL, dateutil, psycopg2, google.cloud, app\nfrom . import b\n"),
        (PYTHON, "src/app/a.py", "import werkzeug\n"),
        (PYTHON, "src/app/a.py", "try:\n    import ujson\nexcept ImportError:\n    pass\n"),
        (PYTHON, "src/app/a.py", "if TYPE_CHECKING:\n    import rich\n"),
        (PYTHON, "tests/test_a.py", "import rich\n"),
        (PYTHON, "scripts/release.py", "import rich\n"),
        (PYTHON, "examples/a.py", "import rich\n"),
        ({"pyproject.toml": "[tool.ruff]\n", "requirements-dev.txt": "pytest\n"}, "a.py", "import requests\n"),
        (NODE, "src/a.ts", "import ms from 'ms'\nimport fs from 'fs/promises'\nimport 'node:os'\nimport './b'\n"),
        (NODE, "src/a.ts", "import type { A } from 'chalk'\nimport { type B } from 'other'\n"),
        (NODE, "src/a.ts", "import '@shop/ui'\nimport '@lib/a'\nimport '@/a'\nimport 'utils/a'\nimport '#a'\n"),
        (NODE, "src/a.js", "try { require('chalk') } catch {}\n"),
        (NODE, "vite.config.ts", "import chalk from 'chalk'\n"),
        ({"package.json": '{"devDependencies": {"vite": "6", "vue": "3"}}'}, "src/a.ts", "import 'vue'\n"),
    ],
)
def test_it_is_quiet(base, path, text):
    assert messages(base, path, text) == []


def test_a_package_that_arrives_with_the_import_may_go_by_another_name():
    assert messages({"requirements.txt": ""}, "a.py", "import odd\n", {"requirements.txt": "strange\n"}) == []
    assert messages({"requirements.txt": ""}, "a.py", "import odd, strange\n", {"requirements.txt": "strange\n"})
