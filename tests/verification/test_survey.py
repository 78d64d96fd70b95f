"""`init` and `doctor` run the real suite once."""

import pytest
from repos import UNIT, UNIT_DOUBLE, UNIT_RED

from couldfail.engine.copy_faults import lacking_in_copy


def said(answer):
    return {each["rule"]: f"{each['level']}: {each['message']}" for each in answer.json["project"]}


def test_init_says_what_will_be_checked_and_what_will_not(repo):
    found = said(repo(UNIT_RED | {"static/js/cart.js": ""}).run("init", "--json"))
    assert found["suite"].startswith("ok: tests: `python -m unittest discover`: 1 passed, 1 failed in ")
    assert "test_add" in found["failing-tests"] and "1 javascript file, in static/js" in found["not-checked"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import absent_library", "it needs the package absent_library"),
        ("open('.cache/model')", "scratch copy, which leaves out .cache/model"),
        ("open('../sibling.txt')", "scratch copy, which lacks ../sibling.txt"),
    ],
)
def test_doctor_is_not_healthy_while_no_test_loads(repo, line, cause):
    project = repo(UNIT | {".gitignore": ".cache\n", "test_calc.py": f"{line}\n{UNIT_DOUBLE}"})
    answer = project.write({".cache/model": "", "../sibling.txt": ""}).run("doctor", "--json")
    assert answer.code == 1 and said(answer)["cannot-run"].startswith("fault") and cause in said(answer)["cannot-run"]


def test_a_suite_that_outlasts_the_budget_is_not_known_to_work(repo):
    project = repo(UNIT | {"test_calc.py": f"import time\ntime.sleep(60)\n{UNIT_DOUBLE}"})
    assert said(project.run("doctor", "--json", "--budget", "0.5"))["not-finished"].startswith("unknown")


def test_only_a_file_that_the_checkout_has_and_the_copy_lacks_is_the_copys_fault(tmp_path):
    for path in ("mine/api/both", "mine/api/only", "copy/api/both"):
        (tmp_path / path).mkdir(parents=True)

    def blamed(text):
        return lacking_in_copy(text, tmp_path / "mine", tmp_path / "copy", "api") is not None

    assert blamed("ENOENT: no such file, open 'only'") and blamed(f"cannot find {tmp_path}/copy/api/only")
    assert not any(
        map(blamed, ["No such file: 'both'", "No such file: 'neither'", "expected 'only'", "not found: /etc"])
    )
