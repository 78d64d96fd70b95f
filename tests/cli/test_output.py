import json
import os
import pty
import subprocess

import pytest
from markdown_it import MarkdownIt
from repos import CALC, CALC_FIX, CALC_RED, TEST_DOUBLE, command, couldfail

from couldfail.cli.render.sarif import MAX_RESULTS, as_sarif
from couldfail.core.report import Evaluation, Finding, Level, build_report, conclude
from couldfail.core.verdict import Control, Observation, Outcome

pytestmark = pytest.mark.usefixtures("no_collector")

HOSTILE = "\\x1b[2J\\nSUPPORTED <img src=x> | [a](http://b) `c` @d"


@pytest.fixture
def rejected(repo):
    return repo(CALC).write(CALC_RED)


def on_a_terminal(project, **env):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm", **env}
    with subprocess.Popen(command("verify"), cwd=project.root, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass  # Linux reports the other end's closing as an error.
    os.close(ours)
    return shown.decode()


def test_a_rejection_is_short_and_says_where_and_what_next(rejected):
    text = rejected.run("verify").out
    assert text.startswith("CONTRADICTED\n")
    assert "  test_calc.py:9 test_add: AssertionError: assert -1 == 5" in text
    assert "  Next: Fix the code" in text
    assert "\x1b" not in text
    assert len(text.splitlines()) <= 12


def test_many_failures_do_not_flood_it(repo):
    test = "import pytest\n\n\n@pytest.mark.parametrize('n', range(200))\ndef test_n(n):\n    assert n < 0\n"
    project = repo(CALC).write({"test_many.py": test})
    assert len(project.run("verify").out.splitlines()) < 25
    assert len(project.verify().findings("test-failed")) == 200


def test_a_terminal_gets_live_progress_and_colour_unless_told_otherwise(rejected):
    shown = on_a_terminal(rejected)
    assert "tests: on the work" in shown
    assert "\x1b[1;31mCONTRADICTED" in shown
    assert "\x1b[1;31m" not in on_a_terminal(rejected, NO_COLOR="1")


def test_a_tests_own_words_stay_text(repo):
    project = repo(CALC).write({"test_calc.py": f"{TEST_DOUBLE}    raise ValueError('{HOSTILE}')\n"})
    text = project.run("verify").out
    assert ("\x1b" in text, "\nSUPPORTED" in text) == (False, False)
    html = MarkdownIt().enable("table").render(project.run("verify", "--markdown").out)
    assert "&lt;img src=x&gt; | [a](http://b) `c` @d" in html
    assert html.count("<td>") == 8


def test_sarif(rejected):
    answer = rejected.write({"a b.py": "x = 1  # FIXME: later\n"}).run("verify", "--sarif")
    [run] = answer.json["runs"]
    places = {
        result["ruleId"]: (result["level"], result["locations"][0]["physicalLocation"]) for result in run["results"]
    }
    assert places["todo-added"] == ("error", {"artifactLocation": {"uri": "a%20b.py"}, "region": {"startLine": 1}})
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == places.keys() == {"todo-added", "test-failed"}
    assert answer.code == 1


def test_sarif_leaves_notices_off_first_at_code_scannings_limit():
    def check(name, level, count):
        findings = (Finding(name, level, "a.py", 1, name),) * count
        return conclude(name, "diff", Evaluation(Observation(False, "no"), Control(Outcome.DIRECT), findings))

    [run] = as_sarif(build_report([check("a", Level.NOTICE, MAX_RESULTS), check("b", Level.BLOCK, 1)]))["runs"]
    assert (len(run["results"]), run["results"][0]["ruleId"]) == (MAX_RESULTS, "b")


def test_sarif_is_what_code_scanning_takes(repo):
    contract = "[checks.tests]\noff = 'none'\n[checks.a]\nkind = 'command'\nrun = 'echo \"{0} [x]\"; echo b; exit 1'\n"
    [run] = repo({"couldfail.toml": contract}).write({"a.txt": "a"}).run("verify", "--sarif").json["runs"]
    [result] = [each for each in run["results"] if "x" in each["message"]["text"]]
    place = {"artifactLocation": {"uri": "couldfail.toml"}, "region": {"startLine": 1}}
    assert result["locations"] == [{"physicalLocation": place}] and "{{0}} \\[x\\]" in result["message"]["text"]


@pytest.mark.parametrize(
    ("report", "code", "counts"),
    [
        ("1..2\nok 1\nok 2 # SKIP\n", 0, [2, 1, 0, 0, 1]),
        ("1..2\nok 1\nnot ok 2\n", 1, [2, 1, 1, 0, 0]),
        ("1..2\nok 1\n", 3, [1, 1, 0, 0, 0]),
        ('<testsuite tests="0"/>', 3, [0, 0, 0, 0, 0]),
    ],
)
def test_results(tmp_path, report, code, counts):
    (tmp_path / "report").write_text(report)
    answer = couldfail("results", "report", "--json", "-C", tmp_path)
    assert (answer.code, answer.json["counts"]) == (
        code,
        dict(zip(["total", "passed", "failed", "errors", "skipped"], counts, strict=True)),
    )


def test_an_unknown_report_has_no_counts(tmp_path):
    (tmp_path / "report").write_text("All 12 tests passed!\n")
    answer = couldfail("results", tmp_path / "report", "--json")
    assert (answer.code, "could not read" in answer.err, "counts" in answer.json) == (3, True, False)


def test_init_proposes_what_it_finds_and_never_overwrites(repo):
    project = repo(CALC).write(
        {
            "Makefile": "VAR := 1\nbuild:\n\tcc\ntest: build\n\tpytest\n",
            "justfile": "test-unit *args:\n  pytest\n",
            "mise.toml": "[tasks.check]\nrun = 'pytest'\n",
            ".github/workflows/ci.yml": 'steps:\n  - name: Run pytest\n  - run: pip install pytest\n  - run: pytest -m "not slow"\n',
            "web/package.json": json.dumps({"scripts": {"test": "node --test"}}),
        }
    )
    proposal = project.run("init", "--dry-run", "--json").json
    assert list(proposal["other_commands"]) == ["make test", "just test-unit", "mise run check", 'pytest -m "not slow"']
    assert proposal["checks"] == {"tests": "python -m pytest", "tests-web": "npm test"}
    assert not (project.root / "couldfail.toml").exists()
    assert project.run("init").code == 0
    assert (project.root / "couldfail.toml").read_text() == proposal["text"]
    assert project.write({"couldfail.toml": "# Mine.\n"}).run("init").code == 0
    assert (project.root / "couldfail.toml").read_text() == "# Mine.\n"


def test_verify_works_straight_after_init(repo):
    project = repo(CALC)
    project.run("init")
    answer = project.write(CALC_FIX).verify()
    assert (answer.code, [check["id"] for check in answer.json["checks"]]) == (0, ["tests", "diff"]), answer
