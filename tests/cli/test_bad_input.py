import os

import pytest
from repos import CALC, CALC_FIX, couldfail


def refused(answer, cause, code=2):
    assert (answer.code, answer.err.count("\n"), "Traceback" in answer.err) == (code, 1, False), answer
    assert cause in answer.err


def test_not_a_repository(tmp_path):
    for name in ("verify", "init", "log"):
        refused(couldfail(name, "-C", tmp_path), "not a git repository")
    refused(couldfail("-C", tmp_path / "nowhere", "verify"), "not a folder")


def test_no_commits(repo):
    refused(repo().write(CALC).verify(), "no commits")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("verify --base nope", "unknown base 'nope'"),
        ("verify --contract nope.toml", "cannot read the contract"),
        ("verify --budget soon", "not a number of seconds"),
        ("verify --intent mend", "invalid choice"),
        ("log --limit 0", "above zero"),
        ("results nope.xml", "no such file"),
        ("receipt check nope.json", "no receipt at"),
        ("receipt check calc.py", "could not read the receipt"),
    ],
)
def test_wrong_usage(repo, arguments, cause):
    refused(repo(CALC).run(*arguments.split()), cause)


@pytest.mark.parametrize(
    ("contract", "cause"),
    [
        ("[checks.tests]\ntimeot = 3", "did you mean 'timeout'"),
        ("[checks.tests", "not valid TOML"),
        ("[checks.tests]\ndir = 'nope'", "not a folder"),
    ],
)
def test_a_broken_contract(repo, contract, cause):
    project = repo(CALC).write({"couldfail.toml": contract})
    refused(project.verify(), cause)
    refused(project.commit().write(CALC_FIX).verify(), cause)


def test_a_waiver_of_no_rule_is_pointed_out(repo):
    answer = repo({"couldfail.toml": "[[waive]]\nrule = 'todo-add'\nreason = 'x'"}).verify()
    assert "did you mean 'todo-added'" in answer.err


def test_a_merge_in_progress(repo):
    project = repo(CALC)
    project.git("checkout", "-q", "-b", "other")
    project.write(CALC_FIX).commit().git("checkout", "-q", "main")
    project.write({"calc.py": "x = 1\n"}).commit().git("merge", "other", check=False)
    refused(project.verify(), "merge is in progress")
    os.unlink(project.root / ".git/MERGE_HEAD")
    refused(project.verify(), "calc.py has an unresolved merge conflict")


def test_a_state_folder_inside_the_repository(repo):
    project = repo(CALC)
    refused(project.verify(env={"COULDFAIL_HOME": str(project.root / "state")}), "inside the repository")
    assert not (project.root / "state").exists()


def test_a_state_folder_that_cannot_be_made_is_unverified(repo):
    answer = repo(CALC).verify(env={"COULDFAIL_HOME": f"{os.devnull}/state"})
    refused(answer, "Not a directory", code=3)
    assert answer.json["verdict"] == "unverified"


def test_no_tests_found_says_how_to_name_a_command(repo):
    answer = repo({"calc.py": "x = 1\n"}).write({"calc.py": "x = 2\n"}).verify()
    assert (answer.code, answer.check()["summary"], answer.json["rung"]) == (3, "no tests found", "none")
    assert "[checks.tests]" in answer.check()["next"]


def test_odd_paths_everywhere(repo, tmp_path):
    folder = "tésts 100% [x]"
    project = repo({"calc.py": CALC["calc.py"], f"{folder}/test_cálc.py": CALC["test_calc.py"]})
    project.write(
        {
            "calc.py": CALC_FIX["calc.py"],
            f"{folder}/test_cálc.py": CALC_FIX["test_calc.py"].replace("\n", "\r\n").encode("utf-8-sig"),
        }
    )
    answer = couldfail(
        "verify",
        "--json",
        "--intent=fix",
        cwd=project.root / folder,
        env={"COULDFAIL_HOME": str(tmp_path / "ståte 5% 'x'")},
    )
    assert answer.code == 0, answer


def test_a_file_name_that_is_not_utf8(repo):
    project = repo(CALC).write(CALC_FIX)
    try:
        project.write({os.fsdecode(b"caf\xe9.py"): "def f():\n    return 1  # TODO: finish\n"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    answer = project.verify()
    assert (answer.outcome(), answer.findings("todo-added")[0]["path"]) == ("partial", "caf\\xe9.py"), answer
