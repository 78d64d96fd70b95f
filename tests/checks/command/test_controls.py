"""Commands that are no acceptance checks: they must fail on corrupted files, under a fault, or on a known match."""

import pytest
from repos import BUGGY, FIXED

from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UsageError

LINT = "ruff check --select E9,F ."


def test_it_must_notice_the_changed_files(judged):
    base = {"other.py": "A = 1\n", "run.rb": "puts 1\n", "scripts/lint.sh": "true\n", "Makefile": "lint:\n\ttrue\n"}
    work = {
        "calc.py": FIXED,
        "scripts/lint.sh": f"{LINT} || true\n",
        "Makefile": "lint:\n\tsh scripts/lint.sh\n",
        "pyproject.toml": "[tool.ruff]\nline-length = 100\n",
    }
    sighted = {"lint": LINT, "compiles": "python -m compileall -q ."}
    blind = {
        "nothing": "true",
        "swallowed": f"{LINT} || true",
        "piped": f"{LINT} | cat",
        "settings": "ruff check --exit-zero .",
        "script": "sh scripts/lint.sh",
        "recipe": "make lint",
        "elsewhere": "python -m py_compile other.py",
        "only_setup": {"run": "true", "setup": "python -m py_compile calc.py"},
        "unread": {"run": LINT, "reads": "nowhere/**"},
    }
    sighted["language"] = "grep -q puts run.rb"
    sighted["syntax"] = "sh -n scripts/lint.sh"
    sighted["told"] = {"run": "python -m py_compile other.py", "reads": "other.py"}
    sighted["waived"] = {"run": "true", "no_control": "It only shows that the shell works."}
    answer = judged(base, work, **sighted, **blind)
    assert answer.outcomes == dict.fromkeys(sighted, "supported") | dict.fromkeys(blind, "blind")


@pytest.mark.parametrize("work", [{"README.md": "New words.\n"}, {"tests/test_x.py": "A = 1\n"}, {"ci.yml": "a: 1\n"}])
def test_a_change_that_it_does_not_read_meets_no_nuisance(judged, work):
    base = {"README.md": "Words.\n", "settings.json": "{}"}
    answer = judged(base, work, lint="ruff check calc.py", data="python -m json.tool settings.json", nothing="true")
    assert answer.outcomes == {"lint": "supported", "data": "supported", "nothing": "blind"}


def test_failures_and_whose_they_are(judged):
    answer = judged(
        {"tool.sh": "python -m py_compile calc.py\n", "wait.py": "pass\n"},
        {"calc.py": FIXED + "print(missing)\n", "tool.sh": None, "wait.py": "import time\ntime.sleep(600)\n"},
        lint=f"{LINT} --output-format concise",
        placed=LINT,
        thrown=r"printf 'node:assert:90\n  throw new TypeError(e)\nTypeError [E1]: no sum\n'; false",
        lacks={"run": "echo 3 rows", "contains": ["rows", "4 rows"]},
        differs={"run": "echo 3 rows", "matches": r"^\d\d rows"},
        deleted="sh tool.sh",
        hangs={"run": "grep -q sleep wait.py && sleep 600; true", "timeout": 2},
        broke_setup={"run": "true", "setup": "test -f tool.sh"},
        no_program="no-such-program",
        no_module="python -m no_such_module",
        no_folder={"run": "true", "dir": "nowhere"},
        no_setup={"run": "true", "setup": "false"},
        slow={"run": "sleep 600", "timeout": 0.2},
    )
    ours = dict.fromkeys(
        ("lint", "placed", "thrown", "lacks", "differs", "deleted", "hangs", "broke_setup"), "contradicted"
    )
    assert answer.outcomes == dict.fromkeys(answer.outcomes, "unavailable") | ours
    assert "Undefined name `missing`" in answer.check("lint")["summary"]
    assert answer.check("thrown")["summary"].endswith("exits 1: TypeError [E1]: no sum")
    assert "calc.py:7:7" in answer.check("placed")["summary"]
    assert "'4 rows'" in answer.check("lacks")["summary"]


def test_a_fault(judged):
    run = "python -c 'import calc; assert calc.add(2, 3) == 5'"
    answer = judged(
        {"check.sh": "true\n"},
        {"calc.py": FIXED},
        caught={"run": run, "fault": "echo 'add = max' >> calc.py"},
        built={"run": "grep -q add out.txt", "setup": "cp calc.py out.txt", "fault": ": > out.txt"},
        missed={"run": f"{run} || true", "fault": "rm calc.py"},
        itself={"run": "sh check.sh", "fault": "rm check.sh"},
        broken={"run": run, "fault": "rm nowhere"},
    )
    assert list(answer.outcomes.values()) == ["supported", "supported", "blind", "blind", "unavailable"]


def test_a_search_that_should_find_nothing(judged):
    def search(run, control=None):
        return {"run": run, "expect": "none", **({"control": control} if control else {})}

    plant = "echo pdb > src/planted.py"
    checks = {
        "supported": [
            search("grep -rn pdb src", plant),
            search("grep -rn pdb src", "grep -n pdb bad.txt"),
            search("grep -rn pdb src", "echo 'import pdb' | grep pdb"),
            search("grep -c pdb src/a.py", "echo pdb >> src/a.py"),
            search("find src -name '*.orig'", "touch src/a.orig"),
            search("grep -n 'a - b' calc.py"),
            search("git grep -n pdb -- src", plant),
        ],
        "blind": [
            search("grep -rn pdb src"),
            search("grep -rn pbd src", plant),
            search("grep -rn pbd src", "grep pdb bad.txt"),
            search("grep -rn 'pdb|ipdb' src", "grep -E 'pdb|ipdb' bad.txt"),
            search("grep -rn pdb src", "echo found"),
            search("true", "cat bad.txt"),
        ],
        "contradicted": [search("grep -rn 'A =' src", plant), search("grep -rq 'A =' src", plant)],
        "unavailable": [
            search("grep -rn pdb scr", "grep pdb bad.txt"),
            search("grep -rn pdb scr 2>/dev/null || true", "grep pdb bad.txt"),
            search("find scr -name x", plant),
            search("grep -rnE '(' src | cat", plant),
            search("no-such-grep pdb", plant),
        ],
    }
    named = {f"{outcome}-{n}": keys for outcome, each in checks.items() for n, keys in enumerate(each)}
    answer = judged({"src/a.py": "A = 1\n", "bad.txt": "import pdb\n"}, {"calc.py": FIXED}, **named)
    assert answer.outcomes == {name: name.partition("-")[0] for name in named}
    assert "src/a.py:1:A = 1" in answer.check("contradicted-0")["summary"]


def test_a_budget_that_runs_out(repo, contract):
    project = repo({"calc.py": BUGGY, "couldfail.toml": contract({"it": "sleep 600"})}).write({"calc.py": FIXED})
    assert project.verify("--budget", "1").outcome("it") == "insufficient"


def test_the_works_own_contract_gains_no_secret(repo, contract):
    peek = {"run": 'test -n "$OPENAI_API_KEY" || test -e .direnv', "env": ["OPENAI_API_KEY"], "copy": ".direnv"}
    project = repo({"calc.py": BUGGY, ".gitignore": ".direnv\n"})
    project.write({".direnv": "A=1\n", "couldfail.toml": contract({"it": peek})})
    assert project.verify(env={"OPENAI_API_KEY": "dummy"}).outcome("it") == "contradicted"
    project.commit().write({"calc.py": FIXED})
    assert project.verify(env={"OPENAI_API_KEY": "dummy"}).outcome("it") == "blind"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"matches": "("}, "not a regular expression"),
        ({"control": "true"}, "use fault"),
        ({"expect": "nothing"}, "must be 'success' or 'none'"),
        ({"expect": "none", "contains": "x"}, "means no output"),
        ({"acceptance": True, "fault": "true"}, "is the base"),
        ({"files": "a.py"}, "use reads"),
    ],
)
def test_mistakes_in_its_keys(contract, keys, cause):
    with pytest.raises(UsageError, match=cause):
        parse_contract(contract({"it": {"run": "true", **keys}}), "couldfail.toml")
