"""Reads the manual, for the tests that hold it to what the product does."""

import re

from outside_tools import ROOT

PAGES = {page.name: page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def text_of(place):
    """A whole page, or as in `api.md#Lint` the part from that heading of the second level to the next."""
    page, _, heading = place.partition("#")
    text = PAGES[page].read_text()
    return text.split(f"\n## {heading}\n")[1].partition("\n## ")[0] if heading else text


def blocks(place, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(place), re.M | re.S)


def starts_as_shown(printed, shown):
    """`…` stands for any text within a line."""
    return re.match(".*".join(map(re.escape, shown.split("…"))), printed)
