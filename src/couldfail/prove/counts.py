"""`prove fix --counts`: what somebody's reported counts would show, if they are true."""

from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.proofs import Counts
from couldfail.core.report import Evaluation
from couldfail.core.sequential import remaining_rate
from couldfail.core.statistics import ALPHA, clean_runs_needed, fisher_p, is_significant, upper_bound
from couldfail.core.text import plural
from couldfail.core.verdict import Observation
from couldfail.prove.context import ProofContext


def prove(proof: Counts, context: ProofContext) -> dict[str, Evaluation]:
    return {"fix": weigh_counts(proof.on_broken, proof.on_fixed)}


def weigh_counts(broken: tuple[int, int], fixed: tuple[int, int]) -> Evaluation:
    p = fisher_p(broken, fixed)
    counts = f"reported, not observed: broken {broken[0]}/{broken[1]} failed, fixed {fixed[0]}/{fixed[1]}"
    tested = f"Fisher's exact test, one-sided, gives {_spelt(p)}"
    more = None
    if not broken[0]:
        advice = "Get a check that fails on the broken build."
        seen = Seen(Ending.PASSED, "the check has not been shown to see the bug", advice)
    elif is_significant(p):
        seen = Seen(Ending.ASSERTION, f"{tested}; reported counts cannot close an incident")
    else:
        more = None if fixed[0] else clean_runs_needed(broken) - fixed[1]
        advice = f"Get {plural(more or 0, 'more clean run')} of the fixed build, or observe both with --run."
        seen = Seen(Ending.UNSTEADY, f"{tested}, which is above {ALPHA}", advice)
    control = decide(Ending.PASSED, seen, controls.COUNTS)
    if fixed[0]:
        observation = Observation(False, f"{counts}: the fixed build still fails", "Fix what still fails.")
    else:
        bound = f"; {remaining_rate(fixed[1])}" if control.caught else ""
        observation = Observation(True, counts + bound)
    evidence = {
        "reported": True,
        "broken": {"failures": broken[0], "runs": broken[1]},
        "fixed": {"failures": fixed[0], "runs": fixed[1]},
        "p": p,
        "upper_bound": None if fixed[0] else upper_bound(fixed[1]),
        "more_needed": more,
    }
    return Evaluation(observation, control, evidence=evidence)


def _spelt(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.2f}" if p >= 0.06 else f"p = {p:.4f}"
