import json
from types import SimpleNamespace

import pytest
from repos import Repo
from routine_rig import install, ruling, said

from couldfail.checks.routine.files import installed_in
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

PYTHON = [("six", "1.17.0"), ("PyYAML", "6.0.2"), ("celery", "5.4.0", "redis; extra == 'redis'")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install(tmp_path_factory.mktemp("project"), PYTHON, [("ms", "2.1.3"), ("@a/b", "1.0.0")])


def project(*requirements):
    return f"[project]\ndependencies = {list(requirements)}\n"


def locked(name, version, source="registry"):
    return f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{ {source} = "." }}\n'


def npm_lock(version):
    return json.dumps({"packages": {"": {"version": "9.0.0"}, "node_modules/ms": {"version": version}}})


@pytest.mark.parametrize(
    ("path", "new", "expected"),
    [
        ("requirements.txt", "six==1.17.0 \\\n  --hash=sha256:ab\npyyaml>=6  # Why.\n", "routine"),
        ("requirements.txt", "six==99.0.0\n", "`six==99.0.0` is not installed: the tests ran with 1.17.0"),
        ("requirements.txt", "nowhere\n", "`nowhere` is not installed"),
        ("requirements.txt", "nowhere; python_version < '3.12'\n", "routine"),
        ("requirements.txt", "nowhere; python_version == '3.12'\n", "is not installed"),
        ("requirements.txt", "celery[redis]\n", "is installed without redis"),
        ("requirements.txt", "six @ git+https://example.org/six@main\n", "is not installed from there"),
        ("requirements-dev.txt", "-r requirements.txt\nnowhere\n", "routine"),
        ("requirements/docs.txt", "six==2\n", "the tests ran with 1.17.0"),
        ("pyproject.toml", project("six>=1.17"), "routine"),
        ("pyproject.toml", project("six>=>1"), "not a requirement"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.13"', "the tests run on 3.12.4"),
        ("pyproject.toml", '[dependency-groups]\nlint = ["nowhere"]', "routine"),
        ("pyproject.toml", '[project.optional-dependencies]\npostgres = ["nowhere"]', "is not installed"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.9"\nsix = "^1.16"', "routine"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nsix = {version = "~1.16"}', "the tests ran with"),
        ("setup.cfg", "[options]\ninstall_requires =\n  six\n  nowhere", "`nowhere` is not installed"),
        ("setup.py", "setup(install_requires=['six<1'])", "the tests ran with"),
        ("Pipfile", '[packages]\nsix = "*"', "routine"),
        ("uv.lock", locked("six", "1.17.0") + locked("indirect", "1") + locked("celery", "9", "editable"), "routine"),
        ("uv.lock", locked("six", "1.18.0"), "`six` is locked at 1.18.0, and the tests ran with 1.17.0"),
        ("package.json", '{"dependencies": {"ms": "^2.1.0", "@a/b": "workspace:*"}}', "routine"),
        ("web/package.json", '{"dependencies": {"ms": "^3.0.0"}}', "the tests ran with 2.1.3"),
        ("package.json", '{"dependencies": {"nowhere": "1"}}', "`nowhere@1` is not installed"),
        ("package.json", '{"dependencies": {"ms": "github:a/ms"}}', "names a source"),
        ("package.json", '{"devDependencies": {"nowhere": "1"}, "optionalDependencies": {"b": "1"}}', "routine"),
        ("package-lock.json", npm_lock("2.1.3"), "routine"),
        ("package-lock.json", npm_lock("2.2.0"), "`ms` is locked at 2.2.0"),
        ("pnpm-lock.yaml", "packages:\n  '@a/b@1.1.0': {}\n", "`@a/b` is locked at 1.1.0"),
        ("yarn.lock", 'ms@^2.0.0:\n  version "2.2.0"\n', "`ms` is locked at 2.2.0"),
        ("package-lock.json", "<<<<<<< HEAD\n{", "could not be checked"),
    ],
)
def test_a_dependency_is_routine_if_the_tests_ran_with_it(installed, path, new, expected):
    assert expected in said(ruling(path, "", new, installed=installed))


def test_a_lock_file_shows_nothing_where_nothing_is_installed(installed):
    found = ruling("uv.lock", "", locked("indirect", "1"), {"pyproject.toml": project("nowhere")}, installed=installed)
    assert "none of the project's dependencies is installed" in said(found)


def test_a_package_for_development_that_the_product_imports_has_to_be_there(installed):
    new, code = '{"devDependencies": {"vue": "3"}}', {"src/main.js": "import 'vue'\n"}
    assert "`vue@3` is not installed" in said(ruling("package.json", "", new, code, installed=installed))


def test_a_direct_dependency_of_a_lock_file_has_to_be_there(installed):
    found = ruling(
        "uv.lock", "", locked("nowhere", "1"), {"pyproject.toml": project("nowhere", "six")}, installed=installed
    )
    assert "is not installed" in said(found)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import yaml\n", "review: `pyyaml` is no longer declared for production, and app/cart.py imports it"),
        ("try:\n    import yaml\nexcept ImportError:\n    pass\n", "routine"),
        ("import json\n", "routine"),
    ],
)
def test_a_dependency_may_go_only_with_its_imports(code, expected):
    assert said(ruling("pyproject.toml", project("PyYAML"), project(), {"app/cart.py": code})) == expected


def test_the_checkout_s_own_environment_is_read(tmp_path):
    (tmp_path / "a.py").write_text("")
    Repo(tmp_path).commit()
    install(tmp_path, PYTHON)
    repository = Repository(tmp_path)
    found = installed_in(SimpleNamespace(contract_accepted=False, repository=repository, work=Tree(repository, "HEAD")))
    assert "the tests ran with 5.4.0" in said(ruling("requirements.txt", "", "celery==1\n", installed=found))
