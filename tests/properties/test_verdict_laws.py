"""What holds for any evidence at all."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from property_rig import seeded

from couldfail.core.sequential import PairCounts, weigh
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Rung, Verdict, judge, overall, rung

words = st.sampled_from(["", "a", "b"])
gaps = st.builds(Gap, st.sampled_from(Reason), words, words)
observations = st.builds(
    Observation, st.sampled_from([True, False, None]), words, words, st.lists(gaps, max_size=2).map(tuple)
)
controls = st.builds(Control, st.sampled_from(Outcome), words)
verdicts = st.sampled_from(Verdict)


def supports(observation, control):
    return judge(observation, control).verdict is Verdict.SUPPORTED


@seeded(300)
@given(observations, controls, gaps)
def test_without_any_one_piece_of_evidence_nothing_is_supported(observation, control, gap):
    assert not supports(replace(observation, passed=None), control)
    assert not supports(replace(observation, gaps=(*observation.gaps, gap)), control)
    assert not supports(observation, replace(control, outcome=Outcome.NOT_RUN))
    assert not supports(observation, replace(control, outcome=Outcome.MISSED))


@seeded(300)
@given(observations, controls)
def test_only_a_pass_supports_and_only_a_failure_contradicts(observation, control):
    judgement = judge(observation, control)
    allowed = {True: Verdict.SUPPORTED, False: Verdict.CONTRADICTED, None: Verdict.UNVERIFIED}[observation.passed]
    assert judgement.verdict in (allowed, Verdict.UNVERIFIED)
    assert (judgement.reason is None) == (judgement.verdict is not Verdict.UNVERIFIED)


@seeded(300)
@given(observations, controls)
def test_neither_words_nor_the_order_of_gaps_decide(observation, control):
    other = judge(replace(observation, summary="all pass", gaps=observation.gaps[::-1]), replace(control, summary="ok"))
    assert (other.verdict, other.reason) == (judge(observation, control).verdict, judge(observation, control).reason)


@seeded(200)
@given(st.lists(verdicts, max_size=4), st.lists(verdicts, max_size=4))
def test_no_check_makes_up_for_another(some, others):
    assert overall([*some, Verdict.UNVERIFIED, *others]) is not Verdict.SUPPORTED
    assert overall([*some, Verdict.CONTRADICTED, *others]) is Verdict.CONTRADICTED
    assert (overall(some) is Verdict.SUPPORTED) == (bool(some) and all(each is Verdict.SUPPORTED for each in some))


@seeded(100)
@given(verdicts, st.fixed_dictionaries(dict.fromkeys(("executed", "changed", "acceptance_held"), st.booleans())))
def test_losing_a_fact_never_raises_the_rung(verdict, facts):
    height = list(Rung).index
    for lost in facts:
        assert height(rung(verdict, **facts | {lost: False})) <= height(rung(verdict, **facts))
    assert height(rung(Verdict.UNVERIFIED, **facts)) <= height(Rung.RAN)


@seeded(300)
@given(st.integers(1, 20), st.integers(0, 20), st.integers(0, 1), st.integers(0, 2))
def test_fewer_failures_on_the_broken_build_never_prove_more(broken, clean, fixed, earlier):
    tally = PairCounts(pairs=broken + clean, broken=broken, fixed=fixed, earlier_contradictions=earlier)
    for weaker in (replace(tally, broken=broken - 1), replace(tally, earlier_contradictions=earlier + 1)):
        assert supports(*weigh(weaker)) <= supports(*weigh(tally))
    assert not supports(*weigh(replace(tally, fixed=fixed + 1)))
