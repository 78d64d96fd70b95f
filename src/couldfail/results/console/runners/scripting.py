"""RSpec, Minitest, PHPUnit, Pest and ExUnit."""

import re

from couldfail.results.console.lines import counts, labelled_counts, total
from couldfail.results.console.runs import RunCollector


def rspec(lines: list[str]) -> RunCollector:
    runs = RunCollector("rspec")
    for at, line in enumerate(lines):
        if re.match(r"\d+ examples?, \d+ failures?", line):
            found = counts(line)
            failed, pending = total(found, "failure", "failures"), total(found, "pending")
            passed = max(0, total(found, "example", "examples") - failed - pending)
            runs.close(at, line, passed, failed + total(found, "error", "errors"), pending)
        elif line.startswith(("rspec ./", "rspec './")) and " # " in line:
            place, _, title = line[6:].partition(" # ")
            name = place.strip("'").partition(".rb")[0] + ".rb " + title
            runs.amend(name) if runs.just_failed else runs.fail(at, line, name)
    return runs.cut()


def minitest(lines: list[str]) -> RunCollector:
    runs = RunCollector("minitest")
    for at, line in enumerate(lines):
        if re.match(r"\d+ (?:runs|tests), \d+ assertions, \d+ failures", line):
            found = counts(line)
            failed, skipped = total(found, "failures", "errors"), total(found, "skips", "pendings", "omissions")
            passed = max(0, total(found, "runs", "tests") - failed - skipped)
            runs.close(at, line, passed, failed, skipped, other_counts=(found["assertions"],))
        elif "#test" in line and lines[at - 1].endswith(("Failure:", "Error:")):
            runs.fail(at, line, line.partition(" [")[0].removesuffix(":"))
    return runs.cut()


def phpunit(lines: list[str]) -> RunCollector:
    runs = RunCollector("phpunit")
    listing_faults = False
    for at, line in enumerate(lines):
        if re.match(r"OK \(\d+ tests?, \d+ assertions?\)", line):
            found = counts(line[4:])
            runs.close(
                at, line, total(found, "test", "tests"), 0, other_counts=(total(found, "assertion", "assertions"),)
            )
        elif re.match(r"Tests: \d+, Assertions: \d+", line):
            found = labelled_counts(line)
            failed, skipped = total(found, "failures", "errors"), total(found, "skipped", "incomplete")
            runs.close(
                at,
                line,
                max(0, found["tests"] - failed - skipped),
                failed,
                skipped,
                other_counts=(found["assertions"],),
            )
        elif pest := re.match(r" *Tests: +(\d+ [a-z].*) \((\d+) assertions?\)$", line):
            found = counts(pest[1])
            skipped = total(found, "skipped", "incomplete", "todo", "todos")
            passed = total(found, "passed", "risky", "deprecated", "warning", "warnings")
            runs.close(at, line, passed, total(found, "failed"), skipped, other_counts=(int(pest[2]),))
        elif line == "No tests executed!":
            runs.close(at, line, 0, 0)
        elif line.startswith(("There was ", "There were ")):
            listing_faults = line.endswith(("failure:", "failures:", "error:", "errors:"))
        elif listing_faults and (named := re.match(r"\d+\) (\S+::\w+(?: with data set (?:#\d+|\"[^\"]*\"))?)", line)):
            runs.fail(at, line, named[1])
    return runs.cut()


def exunit(lines: list[str]) -> RunCollector:
    runs = RunCollector("exunit")
    seen = any(line.startswith(("Running ExUnit", "Randomized with seed")) or " async, " in line for line in lines)
    for at, line in enumerate(lines):
        if re.match(r"(?:\d+ (?:doctests?|propert(?:y|ies)|features?|tests?), )+\d+ failures?", line):
            found = counts(line.replace("(", " "))
            failed, skipped = total(found, "failure", "failures", "invalid"), total(found, "skipped")
            # Newer versions leave excluded tests out of the total, and put them in brackets.
            absent = skipped + (0 if "excluded)" in line else total(found, "excluded"))
            whole = total(
                found, "doctest", "doctests", "property", "properties", "feature", "features", "test", "tests"
            )
            plain = total(found, "test", "tests") - failed - absent
            if not (seen or "doctest" in line):
                runs.runner = "generic"  # bats and hand-written harnesses print the same line.
            passed = max(0, whole - failed - absent)
            runs.close(
                at, line, passed, failed, skipped, deselected=total(found, "excluded"), other_counts=(max(0, plain),)
            )
        elif named := re.match(r" +\d+\) ((?:test|doctest|property) .* \([A-Z][\w.]*\))$", line):
            runs.fail(at, line, named[1])
        elif line == "There are no tests to run":
            runs.close(at, line, 0, 0)
    return runs.cut()
