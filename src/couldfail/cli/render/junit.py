"""The report as JUnit XML, one test case per check, for CI systems that show nothing else."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from couldfail.cli.render import audited
from couldfail.cli.render.text import label, next_steps, pinned, title
from couldfail.core.finding_words import place, test_name
from couldfail.core.report import CheckResult, Report
from couldfail.core.text import encodable, inert
from couldfail.core.verdict import Verdict
from couldfail.core.witnesses import invitation


def as_junit(report: Report) -> str:
    """An unverified check is an error and not a skip, since a skip reads as green."""
    suite = Element("testsuite", name="couldfail")
    properties = SubElement(suite, "properties")
    for name in ("verdict", "rung", "task", "base", "commit", "tree", "receipt"):
        if value := getattr(report, name):
            SubElement(properties, "property", name=name, value=_text(value))
    for check in report.checks:
        case = _case(suite, title(check), check.kind)
        if check.verdict is Verdict.SUPPORTED:
            SubElement(case, "system-out").text = _details(check)
        else:
            tag = "skipped" if not check.required else "failure" if check.verdict is Verdict.CONTRADICTED else "error"
            SubElement(case, tag, message=_text(f"{label(check, plain=False)}: {check.summary}")).text = _details(check)
    for entry in report.not_run:
        SubElement(_case(suite, entry.id, "not-run"), "skipped", message=_text(entry.why))
    for each in (each for each in report.transcripts if not each.claims and each.verdict is report.verdict):
        SubElement(_case(suite, each.file, "transcript"), "error", message=_text(each.summary))
    if report.verdict is not Verdict.SUPPORTED and not any(case.tag in ("failure", "error") for case in suite.iter()):
        SubElement(_case(suite, "couldfail", "internal"), "error", message="unverified: nothing was checked")
    for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(name, str(sum(1 for _ in suite.iter(tag))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}'


def _case(suite: Element, name: str, kind: str) -> Element:
    return SubElement(suite, "testcase", name=_text(name), classname=f"couldfail.{kind}")


def _details(check: CheckResult) -> str:
    lines = [check.summary, check.claim.claim if check.claim else None, audited.deciding_event(check)]
    lines += (f"{place(f)} {test_name(f)}: {f.message} [{f.rule}]".strip(" :") for f in check.findings)
    lines += (f"Next: {step}" for step in next_steps(check))
    tests = [(invitation(finding), *test) for finding, test in pinned(check) if test]
    said = [*map(_text, filter(None, lines))]
    return "\n".join([*said, *("\t".join(map(_text, line.split("\t"))) for test in tests for line in ("", *test))])


def _text(text: str) -> str:
    """XML cannot hold these even as references."""
    return encodable(inert(text).replace("\ufffe", "?").replace("\uffff", "?"))
