"""Before Python 3.11.5, which Debian 12 predates, `(?:x)*+` can end in the wrong place. `(?>x)*+` cannot."""

import re

from outside_tools import ROOT


def test_a_group_that_repeats_possessively_is_atomic():
    wrong = [
        f"{path.name}: {line.strip()}"
        for path in ROOT.glob("src/**/*.py")
        for line in path.read_text().splitlines()
        if len(re.findall(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", line)) > line.count("(?>")
    ]
    assert wrong == []
