"""The fuzzer runs outside CI. This keeps its targets working."""

import pytest

from fuzz.table import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_takes_its_seeds_whole_and_halved(name):
    target = TARGETS[name]
    seeds = list(target.seeds())
    assert seeds
    for seed in (b"", *seeds[:: len(seeds) // 8 + 1]):
        target.run(seed[: target.max_bytes])
        target.run(seed[: min(len(seed), target.max_bytes) // 2])
