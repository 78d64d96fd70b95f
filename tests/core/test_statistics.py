import random

import pytest
from scipy import stats

from benchmarks.idle_fixes import RATES, share_supported, verdict_of
from couldfail.core import statistics
from couldfail.core.sequential import PairCounts, weigh
from couldfail.core.verdict import Verdict


def test_fisher_agrees_with_scipy():
    chance = random.Random(1)
    for most in (3, 20, 300, 20_000):
        for _ in range(60):
            runs, others = chance.randint(1, most), chance.randint(1, most)
            seen, also = chance.randint(0, runs), chance.choice([0, chance.randint(0, others)])
            expected = stats.fisher_exact([[seen, runs - seen], [also, others - also]], alternative="greater").pvalue
            assert statistics.fisher_p((seen, runs), (also, others)) == pytest.approx(expected, rel=1e-7, abs=1e-250)


def test_the_bound_and_the_sign_test_agree_with_scipy():
    for runs in (1, 5, 8, 16, 29, 1000):
        interval = stats.binomtest(0, runs, alternative="less").proportion_ci(0.95, method="exact")
        assert statistics.upper_bound(runs) == pytest.approx(interval.high)
        assert statistics.pairs_p(runs) == pytest.approx(stats.binomtest(runs, runs, alternative="greater").pvalue)


@pytest.mark.parametrize("rate", RATES)
def test_the_runs_that_rule_out_a_rate_are_the_fewest(rate):
    runs = statistics.runs_to_rule_out(rate)
    assert stats.binom.pmf(0, runs, rate) <= 0.05 < stats.binom.pmf(0, runs - 1, rate)


@pytest.mark.parametrize("broken", [(1, 1), (1, 8), (2, 8), (3, 3), (1, 1000), (50, 50)])
def test_the_clean_runs_that_are_asked_for_are_the_fewest(broken):
    def p(runs):
        return stats.fisher_exact([[broken[0], broken[1] - broken[0]], [0, runs]], alternative="greater").pvalue

    runs = statistics.clean_runs_needed(broken)
    assert p(runs) <= 0.05 + 1e-12 < p(runs - 1)


def test_a_bound_is_never_rounded_down():
    assert [statistics.percent(rate) for rate in (0.4507, 0.5, 0.0951, 0.00299)] == ["46%", "50%", "9.6%", "0.30%"]


@pytest.mark.parametrize("attempts", [8, None, 10**6])
@pytest.mark.parametrize("rate", RATES)
def test_a_fix_that_does_nothing_is_supported_at_most_once_in_twenty(rate, attempts):
    assert share_supported(2000, rate, rate, attempts) <= 0.05


def test_the_simulation_supports_real_fixes_and_a_few_idle_ones():
    assert share_supported(2000, 0.1, 0, None) > 0.9
    assert share_supported(2000, 0.01, 0.01, 10**6) == pytest.approx(1 / 32, abs=0.012)


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_asking_again_until_it_passes_does_not_pay(rate):
    chance = random.Random(7)

    def ever_supported():
        verdicts = []
        while len(verdicts) < 20 and Verdict.SUPPORTED not in verdicts:
            verdicts.append(verdict_of(chance, rate, rate, 100, verdicts.count(Verdict.CONTRADICTED)))
        return Verdict.SUPPORTED in verdicts

    assert sum(ever_supported() for _ in range(1000)) <= 50


@pytest.mark.parametrize(
    ("broken", "fixed", "earlier", "expected"),
    [
        (0, 0, 0, (True, "missed", False, None, 1)),
        (1, 0, 0, (True, "not-run", False, False, 1 / 2)),
        (4, 0, 0, (True, "not-run", False, False, 1 / 16)),
        (5, 0, 0, (True, "caught", True, False, 1 / 32)),
        (9, 0, 1, (True, "not-run", False, False, 1 / 512)),
        (10, 0, 1, (True, "caught", True, True, 1 / 1024)),
        (5, 1, 0, (False, "caught", True, False, 1)),
        (0, 1, 0, (False, "missed", True, None, 1)),
    ],
)
def test_what_ten_pairs_come_to(broken, fixed, earlier, expected):
    tally = PairCounts(pairs=10, broken=broken, fixed=fixed, earlier_contradictions=earlier)
    observation, control = weigh(tally)
    assert (observation.passed, control.outcome, tally.decided, tally.deterministic, tally.p) == expected
    assert tally.goes_on(11) is not tally.decided
    assert not tally.goes_on(10)


def test_a_tally_starts_empty_and_has_a_limit():
    assert PairCounts() == PairCounts(pairs=0, broken=0, fixed=0, earlier_contradictions=0)
    limits = [next(n for n in range(200) if not PairCounts(pairs=n, broken=seen).goes_on(None)) for seen in (0, 1)]
    assert limits == [30, 100]
    assert [PairCounts(pairs=n, broken=n).deterministic for n in (4, 5)] == [None, True]


def test_the_edges_of_significance():
    assert [statistics.is_significant(p) for p in (0.05, 0.0500001)] == [True, False]
    assert (statistics.upper_bound(0), statistics.runs_to_rule_out(1), statistics.runs_to_rule_out(0.96)) == (1, 1, 1)
