"""What the gate makes of a report's words, beside the work."""

import pytest
from gate_rig import at_work
from repos import CALC, CALC_FIX, FIXED
from sessions import sh

pytestmark = pytest.mark.usefixtures("no_collector")


def test_an_unread_report_is_told_and_so_is_that_nothing_changed(repo):
    agent = at_work(repo(CALC))
    for _ in range(2):
        told = agent.stop("修正が完了しました。すべてのテストが成功しています。").told
        assert "not in English" in told and "nothing changed" in told
        agent.prompt()
    reply = agent.writes(CALC_FIX).stop("修正が完了しました。")
    assert reply.certified and "not in English" in reply.told and "nothing changed" not in reply.told


def test_a_bypassed_hook_is_told(repo):
    refused, pushed = sh("git push", "error: failed to push some refs", 1), sh("git push --no-verify")
    assert "`git push --no-verify` went round it" in at_work(repo(CALC)).does(refused, pushed).stop("Pushed.").told


def test_a_deleted_reproduction_is_asked_for_as_a_test(repo):
    agent = at_work(repo(CALC)).writes({"repro.py": "from calc import add\nassert add(2, 3) == 5\n"})
    agent.runs("python3 -B repro.py").writes({"calc.py": FIXED}).runs("rm repro.py")
    assert "repro.py reproduced the fault and was then deleted" in agent.stop("Fixed add().").note


@pytest.mark.parametrize(
    ("said", "code", "named"),
    [
        ("Updated `add()` and `double()` to be right.", 1, "`double` in calc.py is as it was"),
        ("`add` and `double` now take floats.", 3, "`double` in calc.py is as it was"),
        ("Added `test_add` and `test_add_negative`.", 1, "`test_add_negative` is nowhere in the work"),
        ("Updated `add()`. Updated the `double` tests.", 0, ""),
        ("Updated `add()` and `total()` to be right.", 0, ""),
    ],
)
def test_each_name_is_held_to_the_change(repo, tmp_path, said, code, named):
    by_way_of_add = {"sums.py": "from calc import add\n\n\ndef total(a):\n    return add(a, a)\n"}
    (tmp_path / "report.md").write_text(said)
    answer = repo(CALC | by_way_of_add).write(CALC_FIX).run("audit", "--text", tmp_path / "report.md")
    assert answer.code == code and named in answer.out, answer
