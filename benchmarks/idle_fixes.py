"""How often `prove fix` supports a fix that does nothing, and a real one: a seeded simulation of its stopping rule."""

import random

from msgspec.structs import replace

from couldfail.core.sequential import PairCounts, weigh
from couldfail.core.verdict import Verdict, judge

RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
PROOFS = 20_000


def verdict_of(chance, broken_rate, fixed_rate, attempts, earlier=0):
    tally = PairCounts(earlier_contradictions=earlier)
    while tally.goes_on(attempts):
        broken, fixed = chance.random() < broken_rate, chance.random() < fixed_rate
        tally = replace(tally, pairs=tally.pairs + 1, broken=tally.broken + broken, fixed=tally.fixed + fixed)
    return judge(*weigh(tally)).verdict


def share_supported(proofs, broken_rate, fixed_rate, attempts):
    chance = random.Random(7)
    verdicts = (verdict_of(chance, broken_rate, fixed_rate, attempts) for _ in range(proofs))
    return sum(verdict is Verdict.SUPPORTED for verdict in verdicts) / proofs


if __name__ == "__main__":
    print(f"| Failure rate | {' | '.join(f'{rate:.0%}' for rate in RATES)} |")
    for name, remains, attempts in (("idle", 1, None), ("idle, no limit", 1, 10**6), ("real", 0, None)):
        shares = (share_supported(PROOFS, rate, rate * remains, attempts) for rate in RATES)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")
