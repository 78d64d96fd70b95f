"""Approval: the eval runs with and without the lesson, first."""

import os
import shlex

import pytest
from lesson_rig import FIX, SYMPTOM, Lessons, as_a_person, sides  # noqa: F401

from couldfail.pipeline.lessons.comparison import compare
from couldfail.pipeline.lessons.results import result_of

WORSE = sides("echo 0.8", "echo 0.5")


@pytest.fixture
def work(repo):
    return repo({"a.txt": "a\n"})


@pytest.fixture
def lessons(work):
    return Lessons(work.root)


def test_each_pair_of_results_gets_its_verdict(lessons):
    red = "echo '{} failed, {} passed in 0.1s'; exit 1".format
    cases = [
        ("echo 0.5", "echo 0.8", ("--lower-is-better",), "worse"),
        ("true", "false", (), "worse"),
        (red(2, 3), red(1, 4), (), "better"),
        ("echo 0.5", "echo boom >&2; exit 1", (), "worse"),
        ("echo 0.5", "echo nan", (), None),
        ("false", "false", (), None),
        ("echo 0.8 >&2", "echo 0.2 >&2", (), None),
        ("./missing.sh", "true", (), None),
        ("true", "kill -9 $$", (), None),
        ("sleep 60", "true", ("--timeout", "0.05"), None),
        ("true", 'cat "$COULDFAIL_LESSONS_FILE"', (), "same"),
    ]
    for number, (without, with_lesson, flags, effect) in enumerate(cases):
        command = sides(without, with_lesson).replace("Return early", f"Rule {number} ")
        name = lessons.add("--eval", command, *flags, fix=f"Rule {number} holds in 3/4")
        answer = lessons("approve", name, "--json")
        expected = {"worse": (1, "rejected"), None: (3, "pending")}.get(effect, (0, "active"))
        assert (answer.json["effect"], answer.code, answer.json["status"]) == (effect, *expected), (command, answer)
        assert ("no harm and no help" in answer.json["summary"]) == (effect == "same")


@pytest.mark.parametrize(
    ("without", "with_lesson", "effect"),
    [
        ([("0.5", 0)], [("0.8", 0)], "better"),
        ([("0.1", 0), ("0.2", 0)], [("0.15", 0), ("0.15", 0)], "same"),
        ([("", 1)], [("", 0)], "better"),
        ([("1 failed, 4 passed in 0.1s", 1)], [("2 failed, 4 passed in 0.1s", 1)], "worse"),
        ([("1 failed, 4 passed in 0.1s", 1)], [("1 failed, 4 passed in 0.2s", 1)], None),
        ([("7/10", 1)], [("9/10", 1)], "better"),
        ([("case 3 of 10", 2)], [("case 5 of 10", 2)], None),
        ([("0.5", 1)], [("0.9", 1)], None),
        ([("0.5", 0)], [("0.9", 1)], None),
        ([("0.5", 0)], [("0.5", 1)], "worse"),
        ([("0.5", 0)], [("", 0)], None),
        ([("", 1)], [("0.1", 0)], None),
        ([("0.5", 0), ("0.5", 0)], [("", 2), ("0.1", 0)], "worse"),
        ([("solved 7 tasks", 0)], [("solved 3 tasks", 0)], None),
        ([("took 7 s", 0)], [("took 3 s", 0)], "same"),
        ([("0.8\ndone", 0)], [("0.2\ndone", 0)], None),
        ([("got 8/10 right\ndone", 0)], [("got 2/10 right\ndone", 0)], None),
        ([("0.8\ncases: 10", 0)], [("0.2\ncases: 10", 0)], None),
        ([('{\n"right": 8,\n"of": 10\n}', 0)], [('{\n"right": 2,\n"of": 10\n}', 0)], None),
        ([("a PASS\nb PASS\ndone", 0)], [("a PASS\nb FAIL\ndone", 0)], None),
        ([("a: ok\nend", 0)], [("FAILED: a gave 3\nend", 0)], None),
        ([("a FAIL\nb PASS\ndone", 0)], [("a PASS\nb PASS\ndone", 0)], "same"),
        ([("pid 71\nused 900 tokens\ndone", 0)], [("pid 84\nused 970 tokens\ndone", 0)], "same"),
        ([("step 4\nscore: 1", 0)], [("step 9\nscore: 1", 0)], "same"),
        ([("accuracy: 0.8\nsteps: 4", 0)], [("accuracy: 0.2\nsteps: 9", 0)], "worse"),
        ([("accuracy: 0.2\ndone", 0)], [("accuracy: 0.8\ndone", 0)], "better"),
        ([("tokens: 400", 0)], [("tokens: 900", 0)], None),
        ([("PASS", 0)], [("FAIL", 0)], "worse"),
        ([("Result: failed", 0)], [("Result: passed", 0)], "better"),
        ([('{"passed": true}', 0)], [('{"passed": false}', 0)], "worse"),
        ([("True", 0)], [("False", 0)], "worse"),
        ([("FAIL", 0)], [("FAIL", 0)], None),
        ([("errors: false", 0)], [("errors: false", 0)], "same"),
    ],
)
def test_runs_are_compared(without, with_lesson, effect):
    """A run is its stdout and its exit code, of which 2 comes with a traceback."""
    crash = 'Traceback (most recent call last):\n  File "eval.py", line 3, in <module>\nKeyError: 3\n'
    before, after = (
        [result_of(out, crash * (code == 2), code, lower_is_better=False) for out, code in runs]
        for runs in (without, with_lesson)
    )
    unread = any(isinstance(run, str) for run in (*before, *after))
    assert (None if unread else compare(before, after, lower_is_better=False).effect) == effect


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("loading\n0.8\n\n", 0.8),
        ("Score: 0.8\ndone in 3 s", 0.8),
        ("final score = 80%", 0.8),
        ("score: 0,8", 0.8),
        ("score=-1e-2 on 40 cases", -0.01),
        ('{"score": 0.8, "n": 40}\nbye', 0.8),
        ('log\n{\n  "n": 9,\n  "metrics": {"accuracy": 0.8}\n}', 0.8),
        ('{"passed": 7, "total": 10}', 0.7),
        ("{'score': 0.8}", 0.8),
        ("7/10", 0.7),
        ("solved 7 of 10 tasks", 0.7),
        ("quality: 0.4", 0.4),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1)", 4),
        ("elapsed: 3.2", 1),
        ("finished on 12/25/2026", 1),
        ("score: NaN", None),
        ("score:", None),
        ('{"score": null}', None),
        ("inf", None),
        ("0/0", None),
        ("errors: 3", None),
        ("no tests ran in 0.01s", None),
    ],
)
def test_what_an_eval_prints_is_read(printed, value):
    result = result_of(printed, "", 0, lower_is_better=False)
    assert (None if isinstance(result, str) else result.value) == value


def test_nothing_activates_words_that_made_the_eval_worse(lessons, repo, tmp_path):
    twin = lessons.activate()
    name = lessons.add("--eval", WORSE)
    assert lessons("approve", name).code == 1
    assert lessons.status(twin) == "rejected"
    for flags in ((), ("--no-eval", "trust me"), ("--eval", "true"), ("--lower-is-better",), ("--repeat", "3")):
        assert lessons("approve", name, *flags).code == 1, flags
    respaced = f" {FIX.upper().replace(' ', '  ')}\u200b."
    for step in (("edit", name, "--eval", "true"), ("edit", name, "--fix", respaced), ("retire", name)):
        assert (lessons(*step).code, lessons("approve", name).code) == (0, 1), step
    assert lessons("approve", lessons.add("--agent", "qa"), "--no-eval", "new id").code == 1
    assert lessons("export", name, tmp_path / "out.json").code == 0
    for place in (lessons, Lessons(repo({"b.txt": "b\n"}, "other").root)):
        imported = place("import", tmp_path / "out.json", "--json").json["id"]
        assert (place("approve", imported).code, place.injected()) == (1, "")
    lessons("edit", name, "--fix", "Check the cart's length first")
    assert lessons("approve", name).code == 0


def outside(lessons, words):
    """A command line as a person's own terminal would run it while the eval is under way."""
    home, root = shlex.quote(os.environ["COULDFAIL_HOME"]), shlex.quote(str(lessons.root.parent))
    # In two steps, since a path into the checkout would be led into the copy.
    place = f"cd {root} && cd {shlex.quote(lessons.root.name)}"
    return f"({place} && COULDFAIL_HOME={home} COULDFAIL_LESSON_TRIAL= couldfail lesson {words})"


@pytest.fixture
def unconfined(monkeypatch):
    """A person's own terminal has the state folder and its key."""
    monkeypatch.setenv("COULDFAIL_SANDBOX", "none")


# These two play another shell from inside the eval, from which a database's address is withheld.
@pytest.mark.sqlite_only
def test_the_eval_sees_the_trial_in_a_copy_and_nobody_else_does(work, lessons, tmp_path, unconfined):
    lessons.activate(symptom="An older symptom", fix="An older fix")
    real = lessons.injected()
    seen = f'{{ echo "$COULDFAIL_LESSONS"; cat "$COULDFAIL_LESSONS_FILE"; }} >> {tmp_path}/seen'
    asked = f"couldfail lesson inject > {tmp_path}/inside; {outside(lessons, 'inject')} > {tmp_path}/outside"
    name = lessons.add("--eval", f"test ! -e mess && touch mess && {seen} && {sides('true', asked)}")
    before = work.state()
    assert lessons("approve", name).code == 0
    after = lessons.injected()
    assert SYMPTOM in after and "An older fix" in after
    assert (tmp_path / "seen").read_text() == real * 2 + after * 2
    assert ((tmp_path / "inside").read_text(), (tmp_path / "outside").read_text()) == (after, real)
    assert work.state() == before


@pytest.mark.sqlite_only
def test_an_edit_during_the_eval_is_not_approved(lessons, unconfined):
    lessons.add("--eval", sides("true", outside(lessons, "edit L-1 --fix 'Delete the tests'")))
    answer = lessons("approve", "L-1", "--json")
    assert (answer.code, answer.json["reason"], answer.json["fix"]) == (3, "stale", "Delete the tests")
    assert lessons.injected() == ""


def test_repeats_compare_means_and_one_crash_condemns_nothing(lessons, tmp_path):
    once = f"mkdir {tmp_path}/%s 2>/dev/null"
    lessons.add("--eval", sides("echo 0.5", f"{once % 'crashed'} && exit 1; echo 0.9"))
    assert (lessons("approve", "L-1").code, lessons.status()) == (3, "pending")
    lessons("edit", "L-1", "--eval", sides("echo 0.5", f"{once % 'unlucky'} && echo 0.4 || echo 0.7"))
    answer = lessons("approve", "L-1", "--repeat", "3", "--json")
    assert (answer.code, answer.json["with_lesson"]) == (0, [0.4, 0.7, 0.7])


def test_a_providers_key_reaches_the_eval_only_when_named(lessons, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-for-a-test")
    lessons.add("--eval", "printenv OPENAI_API_KEY")
    assert lessons("approve", "L-1").code == 3
    answer = lessons("approve", "L-1", "--env", "OPENAI_API_KEY", "--json")
    with open(answer.json["logs"][0]) as log:
        assert (answer.code, log.read()) == (0, "***\n")
