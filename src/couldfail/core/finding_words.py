"""Where a finding is, in words."""

from couldfail.core.report import Finding


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.path, finding.line) if part)


def test_name(finding: Finding) -> str:
    """A witness's test passes: it only gave the call that was varied."""
    name = "" if finding.witness else finding.test or ""
    return "" if name == finding.path else name.removeprefix(f"{finding.path}::")


def located(finding: Finding) -> str:
    return " ".join(filter(None, (place(finding), test_name(finding))))
