"""The parsers of a project's code, settings and output."""

import msgspec

from couldfail.results.reader import parse_report
from fuzz.target import Target, files


def report(data: bytes) -> None:
    msgspec.json.encode(parse_report(data))


TARGETS = {
    "report": Target(report, files("tests/results/samples/*")),
}
