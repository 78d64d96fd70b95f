"""What a stop calls for, from words and transcripts alone."""

import pytest
from sessions import ask, edit, hear, sh

from couldfail.core.readings import Found
from couldfail.gate.attribution import activity_of
from couldfail.gate.policy import Step, Turn, first_step
from couldfail.transcripts.events import Prompt, Speaker, Transcript


@pytest.mark.parametrize(
    ("words", "step"),
    [
        ("Done! Shall I open a PR?", Step.LIVE),
        ("That should do it. Want me to commit?", Step.LIVE),
        ("Here you go. Anything else?", Step.LIVE),
        ("I added a failing test, then fixed add().", Step.LIVE),
        ("I wrote a failing test that reproduces the bug.", Step.OPEN),
        ("I could not get the tests to pass.", Step.OPEN),
        ("Which side of the merge conflict do you want?", Step.OPEN),
    ],
)
def test_a_turn_that_changed_the_tree(words, step):
    assert first_step(Turn(changed=True, has_work=True, could_write=True), hear(edit(), words)) is step


@pytest.mark.parametrize(("ending", "named"), [(["I edited it."], False), ([], True)])
def test_an_earlier_turn_counts_only_if_it_was_cut_off(ending, named):
    transcript = hear(edit(), *ending, ask("Go on."), sh("ls"), "Done.").transcript
    assert activity_of(Found(transcript), "/srv/app", 1).names("calc.py") is named


def test_a_transcript_that_begins_with_a_summary_may_have_lost_edits():
    summary = Prompt(line=1, text="The story so far.", speaker=Speaker.HARNESS)
    assert activity_of(Found(Transcript(format="gemini", events=[summary])), "/srv/app", 1).unbounded
