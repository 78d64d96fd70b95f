import pytest
from runner_rig import project

from couldfail.runners import pytest as runner


@pytest.mark.parametrize(
    ("files", "before"),
    [
        ({"scripts/test.sh": "set -e\nAPP_ENV=test coverage run -m pytest tests/ B=2\n"}, "APP_ENV=test "),
        ({"scripts/test.sh": "export A='1'\nexport B=$HOME\n# C=1 pytest\nD=2 \\\n pytest\nexport E=1"}, "A=1 D=2 "),
        (
            {"Makefile": "test-slow:\n\tSLOW=1 pytest\ntest: deps\n\t@SETTINGS=a.b CI=1 uv run pytest\n"},
            "SETTINGS=a.b ",
        ),
        ({"Makefile": "test:\n\tdocker compose run -e DB_HOST=db web pytest\n"}, ""),
        ({"Makefile": "test:\n\tpytest\ne2e:\n\tE2E=1 pytest\n"}, ""),
        ({"scripts/test.sh": "PYTEST_ADDOPTS=-x A=$(id) B=1;rm pytest"}, ""),
    ],
)
def test_the_variables_of_the_projects_own_test_script_are_kept(files, before):
    assert runner.detect(project({"pytest.ini": "", "test_a.py": ""} | files)) == f"{before}python -m pytest"
