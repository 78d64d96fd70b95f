"""The manual's figures are the code's."""

import re
from importlib import import_module

import pytest
from outside_tools import ROOT

from couldfail.core.limits import in_words

ROWS = [
    line.strip("| ").split(" | ")
    for line in (ROOT / "docs/limits.md").read_text().splitlines()
    if line.startswith("| ") and not line.startswith("| Input ")
]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[-1].strip("`"))
def test_a_row_gives_its_constant(row):
    _, stated, _, constant = row
    module, _, name = constant.strip("`").rpartition(".")
    unit = "bytes" if stated.endswith("iB") else re.sub(r"^[\d,]+ ", "", stated)
    assert stated == in_words(getattr(import_module(f"couldfail.{module}"), name), unit)
