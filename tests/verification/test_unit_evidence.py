"""Evidence for each unit of a change, from real runs."""

import pytest
from gate_rig import AS_A_PERSON, Agent
from repos import BUGGY, CALC, CALC_FIX, FIXED, NOT_REPLAYED, UNIT, UNIT_DOUBLE, UNIT_FIX

TRIPLE = "\n\ndef triple(n):\n    return n * 3\n"
PAGE = "def page():\n    with open('page.html') as file:\n        return file.read()\n"


def unit_test(*lines):
    return UNIT_DOUBLE + "\n    def test_new(self):\n" + "".join(f"        {line}\n" for line in lines)


def accept(project, *words):
    return project.run("accept", *words, "--reason", "tried it in a browser", env=AS_A_PERSON)


def test_a_function_that_no_test_runs_is_left_to_check_in_every_format(repo):
    project = repo(UNIT).write({**UNIT_FIX, "calc.py": FIXED + TRIPLE, "site.css": "p { color: red }"})
    answer = project.verify()
    assert (answer.outcome(), answer.evidence()) == (
        "partial",
        {"add": "proved", "triple": "unseen", "site.css": "routine"},
    )
    assert [(f["path"], f["line"]) for f in answer.findings("blind-spot")] == [("calc.py", 9)]
    lead = "1 of 2 changes proved; check `calc.py: triple` by hand; 1 routine change, which no test saw"
    assert project.run("verify").out.split("\n")[2] == lead
    assert lead.replace("`", "") in project.run("verify", "--format=markdown").out
    assert project.run("receipt", "show", answer.json["receipt"], "--json").json["changes"] == answer.json["changes"]


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_a_test_that_runs_two_changes_proves_only_the_one_that_it_notices(repo, runner):
    code = FIXED.replace("return n * 2", "if hex(n) == 'none':\n        return 0\n    return n + n")
    tests = unit_test("self.assertEqual(calc.double(calc.add(2, 3)), 10)")
    project = repo(UNIT | ({"pytest.ini": ""} if runner == "pytest" else {}))
    answer = project.write({"calc.py": code, "test_calc.py": tests}).verify()
    assert (answer.code, answer.evidence()) == (0, {"add": "proved", "double": "ran"}), answer
    assert [f["message"] for f in answer.findings("line-not-run")] == ["no test runs line 7 of double"]
    assert any("mutants" in step for step in answer.steps()) == (runner == "pytest")


def test_one_change_that_a_test_notices_takes_no_further_run(repo):
    answer = repo(CALC).write(CALC_FIX).verify()
    assert answer.evidence() == {"add": "proved"}
    assert not [step for step in answer.steps() if "mutant" in step or "put back" in step]


def test_old_code_that_crashes_beside_the_new_is_no_proof(repo):
    base = UNIT | {"calc.py": "TWO = 2\n" + UNIT["calc.py"].replace("* 2", "* TWO")}
    tests = unit_test("self.assertEqual(calc.double(calc.add(2, 3)), 10)")
    answer = repo(base).write({"calc.py": FIXED.replace("n * 2", "n + n"), "test_calc.py": tests}).verify()
    assert answer.evidence()["add"] == "proved"
    assert "put back" not in next(unit["why"] for unit in answer.json["changes"] if unit["unit"] == "double")


def test_a_branch_that_no_test_takes_is_unseen_though_its_function_runs(repo):
    base = UNIT["calc.py"].replace("return n * 2", "if n < 0:\n        return 0\n    return n * 2")
    work = base.replace("a - b", "a + b").replace("return 0", "return -1")
    answer = repo(UNIT | {"calc.py": base}).write(UNIT_FIX | {"calc.py": work}).verify()
    assert (answer.outcome(), answer.evidence()) == ("partial", {"add": "proved", "double": "unseen"})


def test_a_failure_that_no_unit_explains_proves_none_of_them(repo):
    base = UNIT | {"geo.py": "def area(r):\n    return math.floor(r)\n", "pay.py": TRIPLE}
    work = {"geo.py": "import math\n" + base["geo.py"], "pay.py": TRIPLE.replace("3", "4")}
    answer = repo(base).write(work | {"test_calc.py": unit_test("import geo", "assert geo.area(1.5) == 1")}).verify()
    assert answer.evidence() == {"geo.py": "proved", "triple": "unseen"}


def test_new_code_that_a_test_imports_by_name_is_proved_under_unittest(repo):
    tests = "from more import triple\n" + unit_test("self.assertEqual(triple(2), 6)")
    assert repo(UNIT).write({"more.py": TRIPLE, "test_calc.py": tests}).verify().evidence() == {"triple": "proved"}


def test_loading_a_lambda_or_passing_a_branch_on_one_line_runs_neither(repo):
    code = (
        FIXED.replace("    return n * 2", "    if n == 99: return 0\n    return n * 2")
        + "RULES = {1: lambda n: n < 5}\n"
    )
    answer = repo(UNIT).write(UNIT_FIX | {"calc.py": code}).verify()
    assert answer.evidence() == {"add": "proved", "double": "unseen", "RULES": "unseen"}


def test_a_change_of_ci_does_not_wait_for_every_suite(repo):
    project = repo(UNIT | {"package.json": '{"scripts": {"test": "jest --config=gone.js"}}', "a.test.js": ""})
    answer = project.write({".github/workflows/ci.yml": "on: push\njobs: {a: {steps: [{run: pytest}]}}"}).verify()
    assert (answer.code, len(answer.json["not_run"])) == (0, 1), answer


def test_what_is_left_to_check_is_also_named_where_a_rule_contradicts(repo):
    answer = repo(UNIT).write(UNIT_FIX | {"calc.py": FIXED + TRIPLE + "# TODO: more\n"}).run("verify")
    assert (answer.code, "check `calc.py: triple` by hand" in answer.out) == (1, True), answer


def test_a_template_is_proved_by_putting_it_back(repo):
    base = UNIT | {"calc.py": UNIT["calc.py"] + PAGE, "page.html": "<p>Old</p>", "mail.html": "<p>Old</p>"}
    tests = unit_test("self.assertEqual(calc.add(2, 3), 5)", "self.assertIn('New', calc.page())")
    work = {"calc.py": FIXED + PAGE, "page.html": "<p>New</p>", "mail.html": "<p>New</p>", "test_calc.py": tests}
    answer = repo(base).write(work).verify()
    assert answer.evidence() == {"add": "proved", "page.html": "proved", "mail.html": "unseen"}
    assert "template" in answer.check()["next"]


def test_a_script_whose_lines_are_not_recorded_is_broken_to_see_what_runs(repo):
    script = "def used():\n    return 1\n\n\ndef idle():\n    return 1\n\n\nprint(used() > 0)\n"
    runs = "import subprocess, sys; subprocess.run([sys.executable, 'tool.py'], check=True)"
    project = repo(UNIT | {"tool.py": script, "test_tool.py": unit_test(runs)})
    answer = project.write(UNIT_FIX | {"tool.py": script.replace("return 1", "return 2")}).verify()
    assert answer.evidence() == {"add": "proved", "used": "ran", "idle": "unseen"}


@pytest.mark.parametrize(("second", "evidence"), [("return total", "same"), ("spare = n > 7\n    return total", "ran")])
def test_a_rewrite_is_the_same_only_if_each_statement_has_a_killed_mutant(repo, second, evidence):
    code = UNIT["calc.py"].replace("return n * 2", f"total = n + n\n    {second}")
    answer = repo(UNIT).write({"calc.py": code}).verify()
    assert (answer.evidence(), answer.outcome()) == (
        {"double": evidence},
        "supported" if evidence == "same" else "blind",
    )


@pytest.mark.parametrize(("intent", "evidence"), [((), "ran"), (("--intent=refactor",), "same")])
def test_more_logic_that_cannot_be_replayed_is_the_same_only_as_a_refactor(repo, intent, evidence):
    code = NOT_REPLAYED.replace("return n * 2", "total = n * 3\n    return total - n")
    assert repo(UNIT | {"calc.py": NOT_REPLAYED}).write({"calc.py": code}).verify(*intent).evidence() == {
        "double": evidence
    }


def test_a_new_helper_that_only_old_tests_run_proves_nothing(repo):
    code = UNIT["calc.py"].replace("return n * 2", "return twice(n) if n < 50 else 0") + TRIPLE.replace(
        "triple", "twice"
    )
    answer = repo(UNIT).write({"calc.py": code.replace("n * 3", "n + n")}).verify()
    assert answer.outcome() == "blind"
    assert "proved" not in answer.evidence().values()


def test_under_a_fix_another_expectation_waits_for_a_person(repo):
    work = {"calc.py": UNIT["calc.py"].replace("* 2", "* 3"), "test_calc.py": UNIT_DOUBLE.replace("8", "12")}
    project = repo(UNIT).write(work)
    answer = project.verify("--intent=fix")
    assert (answer.outcome(), answer.blocking()) == ("partial", {"fix-by-expectation"})
    assert all(value in answer.findings("fix-by-expectation")[0]["message"] for value in ("8", "12"))
    assert accept(project).code == 0
    assert project.verify("--intent=fix").code == 0
    project.write({name: text.replace("* 3", "* 4").replace("12", "16") for name, text in work.items()})
    assert project.verify("--intent=fix").outcome() == "partial"


def test_an_acceptance_outlasts_other_edits_and_ends_with_its_unit(repo):
    project = repo(UNIT).write({"calc.py": UNIT["calc.py"] + TRIPLE, "web/page.html": "<p>"})
    assert project.run("accept", "--reason=x", env={"CLAUDECODE": "1"}).code == 2
    assert "no part of this change" in accept(project, "typo.py").err
    assert "unverified" in accept(project, "web").out
    assert "The work is supported" in accept(project, "calc.py").out
    answer = project.write(UNIT_FIX | {"calc.py": FIXED + TRIPLE}).verify()
    assert (answer.code, answer.evidence()) == (0, {"add": "proved", "triple": "accepted", "web/page.html": "accepted"})
    assert "tried it in a browser" in project.run("log").out
    assert (
        "tried it in a browser"
        in project.run("receipt", "show", answer.json["receipt"]).out.rpartition("signed")[0].rpartition("accept:")[2]
    )
    assert "1 of 3 changes proved, 2 accepted" in project.run("receipt", "show", answer.json["receipt"], "--html").out
    answer = project.write({"calc.py": FIXED + TRIPLE.replace("3", "4")}).verify()
    assert (answer.outcome(), answer.evidence()["triple"]) == ("partial", "unseen")


def test_contradicted_work_cannot_be_accepted(repo):
    project = repo(UNIT).write({"calc.py": UNIT["calc.py"].replace("* 2", "* 5")})
    refusal = accept(project)
    assert (refusal.code, "contradicted work cannot be accepted" in refusal.err) == (2, True)
    assert project.verify().code == 1


@pytest.mark.parametrize(
    ("path", "committed", "code"), [('path = "web/**"', True, 0), ('path = "web/**"', False, 3), ("", True, 3)]
)
def test_only_a_trusted_waiver_with_a_path_accepts(repo, path, committed, code):
    contract = {"couldfail.toml": f'[[waive]]\nrule = "blind-spot"\n{path}\nreason = "Checked by eye"\n'}
    project = repo(UNIT | (contract if committed else {}))
    assert project.write(contract | {"web/page.html": "<p>"}).verify().code == code


def test_a_command_answers_for_the_data_that_it_reads_and_not_for_code(repo):
    run = "python -m json.tool prices.json && python -m py_compile calc.py"
    base = UNIT | {"couldfail.toml": f'[checks.valid]\nkind = "command"\nrun = "{run}"\n', "prices.json": "[1]"}
    work = {"prices.json": "[2]", "other.json": "[2]", "calc.py": UNIT["calc.py"] + TRIPLE}
    answer = repo(base).write(work).verify()
    assert answer.evidence() == {"prices.json": "checked", "other.json": "unseen", "triple": "unseen"}


def test_work_left_unproved_in_an_earlier_turn_stays_listed_and_is_not_asked_for_again(repo):
    agent = Agent(repo(UNIT))
    agent.prompt("Add triple().")
    assert (
        "calc.py:9: triple: no test runs it" in agent.writes({"calc.py": UNIT["calc.py"] + TRIPLE}).stop("Done.").note
    )
    assert not agent.stop("Done.").note
    agent.prompt("Add a module with half().")
    tests = unit_test("import more", "self.assertEqual(more.half(8), 4)")
    reply = agent.writes({"more.py": "def half(n):\n    return n // 2\n", "test_calc.py": tests}).stop("Done.")
    assert not reply.note
    assert "1 of 2 changes proved; check `calc.py: triple` by hand" in reply.told
    assert accept(agent.project).code == 0
    agent.prompt("Is it done?")
    assert agent.stop("Done.").certified


@pytest.mark.parametrize(("beside", "evidence"), [({}, {"double": "unseen"}), ({"web/test/test_a.py": ""}, {})])
def test_tools_that_a_package_ships_for_its_users_tests_are_product_code(repo, beside, evidence):
    shipped = {"web/__init__.py": "", "web/test/__init__.py": "", "web/test/client.py": BUGGY}
    answer = repo(UNIT | shipped | beside).write({"web/test/client.py": BUGGY.replace("2", "3")}).verify()
    assert answer.evidence() == evidence and (answer.code or not evidence), answer
