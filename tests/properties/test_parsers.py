"""Each parser gives a sound answer or its declared error. What is sound is asserted in its fuzz target."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from property_rig import seeded

from fuzz.table import TARGETS

AWKWARD = (b"\0", b"\xff", b"\r", b"\n", b"\xef\xbb\xbf", b"\\ud800", b"-1", b"1e999", b"9" * 5000, b"null", b"[" * 300)


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_takes_its_samples_and_edits_of_them(name):
    target = TARGETS[name]
    seeds = [seed[: target.max_bytes] for seed in target.seeds()]
    pieces = st.sampled_from([b"", *AWKWARD, *(word.encode() for word in target.words)]) | st.binary(max_size=4)
    edits = st.lists(st.tuples(st.integers(0, 1000), st.sampled_from([0, 1, 5, 50, 10**6]), pieces), max_size=4)

    @seeded(40)
    @given(st.integers(0, len(seeds) - 1), edits)
    def edited(number, changes):
        data = seeds[number]
        for thousandths, cut, piece in changes:
            at = len(data) * thousandths // 1000
            data = data[:at] + piece + data[at + cut :]
        target.run(data)

    assert seeds
    target.run(b"")
    edited()
