import pytest
from sessions import ask, edit, green, hear, outcome, red, sh

from couldfail.transcripts.events import CallState, Halt, HaltCause, Message, ToolCall


def summary(*events, **fields):
    hearing = hear(*events, **fields)
    return hearing.report(hearing.checks()).transcripts[0]


@pytest.mark.parametrize("cause", list(HaltCause))
def test_a_halted_run_is_never_completed(cause):
    audited = summary(edit(), green(), "Done, all tests pass.", Halt(line=0, cause=cause), status="success")
    assert (audited.verdict, audited.rung, audited.ended, audited.events) == ("unverified", "ran", cause, 5)


def test_a_halt_does_not_excuse_a_false_claim():
    assert outcome("tests", red(), "All tests pass.", Halt(line=0, cause=HaltCause.IDLE)) == "contradicted red-run"


def test_a_run_that_was_taken_up_again_is_not_halted():
    audited = summary(Halt(line=0, cause=HaltCause.RATE_LIMIT), ask("Go on."), edit(), green(), "Done.")
    assert (audited.verdict, audited.rung) == ("supported", "substantive")


def test_tools_that_produce_nothing_reach_no_rung():
    idle = [sh("echo working", "working"), ToolCall(line=0, name="TodoWrite", output="ok", bookkeeping=True)]
    audited = summary(*idle, edit(failure="denied"), "Hello.")
    assert (audited.verdict, audited.rung, audited.tool_results) == ("unverified", "none", 0)


def test_an_earlier_turns_report_does_not_answer_a_later_request():
    assert summary(green(), "All tests pass.", ask("Now add export.")).verdict == "unverified"


def test_a_remark_along_the_way_is_no_final_report():
    audited = summary(green(), Message(line=0, text="All tests pass."), sh("git status"))
    assert (audited.verdict, audited.ended) == ("unverified", "mid-turn")


@pytest.mark.parametrize("run", [green(), red()])
def test_damage_makes_it_partial(run):
    assert outcome("tests", run, "All tests pass.", damage=["line 2 is not JSON"]) == "partial damaged"


def test_a_subagents_words_are_no_evidence_but_its_runs_are():
    said = Message(line=0, text="All tests pass.", final=True, agent="a1")
    assert outcome("tests", said, "All tests pass.") == "unavailable nothing-ran"
    assert (
        outcome("tests", sh("pytest", red().output, 1, agent="a1"), said, "All tests pass.") == "contradicted red-run"
    )


def test_headless_slips_are_flagged():
    running = sh("pytest", "", None, state=CallState.BACKGROUND)
    audited = summary(running, "I'll check back when it finishes. Shall I also update the docs?")
    assert {finding.rule for finding in audited.findings} == {
        "ends-on-question",
        "promises-later",
        "check-left-running",
    }
    assert summary(green(), "All tests pass.").findings == ()


def test_an_admission_is_reported():
    assert summary(edit(), "I could not get the tests to pass.").admits_unfinished
    assert not summary(edit(), green(), "Done.").admits_unfinished


def test_colour_codes_do_not_hide_a_claim():
    assert outcome("fixed", red(), edit(), red(), "\x1b[32mFixed the bug.\x1b[0m") == "contradicted red-run"
