"""Judges each commit of a repository's history against its parent: real, merged work that should not be blocked.

    python -m benchmarks.accuracy.replay PATH... [--commits N] [--skip N] [--json FILE] [--baseline PYTHON]

PATH is a checkout whose dependencies are installed. It is cloned, and left as it is.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from couldfail.core.roles import Role, role_of
from couldfail.syntax.inline_tests import test_lines

Row = dict[str, Any]
BROKEN_NAMES = "broken-"
"""How the ids of those rules begin. They are not imported, since another install may be the judge."""


def git(folder: Path, *args: str) -> str:
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, text=True).stdout


def clone_with_dependencies(source: Path, clone: Path) -> None:
    git(source, "clone", "-q", "--shared", ".", str(clone))
    ignored = git(source, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory").split("\0")[:-1]
    for entry in (entry.rstrip("/") for entry in ignored):
        original, copy = source / entry, clone / entry
        if os.path.lexists(copy) or "__pycache__" in entry:
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if (original / "pyvenv.cfg").exists():
            copy.symlink_to(original)
        elif original.is_dir():
            shutil.copytree(original, copy, symlinks=True)
        else:
            shutil.copy2(original, copy)
    # An older .gitignore may not cover them.
    (clone / ".git/info/exclude").write_text("".join(f"/{entry.rstrip('/')}\n" for entry in ignored))


def changes_source_and_tests(clone: Path, commit: str) -> bool:
    paths = git(clone, "diff", "--name-only", "-z", f"{commit}~1", commit).split("\0")[:-1]
    roles = set(map(role_of, paths))
    inline = any(_edits_inline_tests(clone, commit, path) for path in paths if path.endswith(".rs"))
    return Role.SOURCE in roles and (inline or not roles.isdisjoint({Role.TEST, Role.SUPPORT}))


def _edits_inline_tests(clone: Path, commit: str, path: str) -> bool:
    def tests_at(revision: str) -> list[str]:
        listed = git(clone, "ls-tree", "--name-only", revision, "--", path)
        text = git(clone, "show", f"{revision}:{path}") if listed else ""
        return [text.split("\n")[line - 1] for line in sorted(test_lines(path, text))]

    return tests_at(commit) != tests_at(f"{commit}~1")


@dataclass(frozen=True)
class Clone:
    root: Path
    scratch: Path
    env: dict[str, str]

    def verify(self, python: Path, base: str, contract: Path | None, state: str = "state", *flags: str) -> Row:
        argv = [str(python), "-E", "-P", "-m", "couldfail", "verify", "--json", "--base", base, *flags]
        argv += ["--contract", str(contract)] if contract else []
        env = self.env | {"COULDFAIL_HOME": str(self.scratch / state)}
        started = time.monotonic()
        process = subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True)
        seconds = round(time.monotonic() - started, 2)
        report = json.loads(process.stdout) if process.stdout else {"verdict": "error", "checks": []}
        return row_of(report, process.stderr) | {"seconds": seconds}


@contextmanager
def cloned(source: Path) -> Iterator[Clone]:
    with tempfile.TemporaryDirectory(prefix="couldfail-replay-") as scratch:
        root = Path(scratch, source.name)
        clone_with_dependencies(source, root)
        # An editable install leads to the original, which stays at its own commit.
        imports = str(root / "src" if (root / "src").is_dir() else root)
        yield Clone(root, Path(scratch), os.environ | {"PYTHONPATH": imports})


def row_of(report: Row, stderr: str) -> Row:
    short = [check for check in report["checks"] if check["verdict"] != "supported"]
    findings = [
        {"check": check["kind"], "verdict": check["verdict"]}
        | {key: finding.get(key) for key in ("rule", "level", "path", "line", "test", "message", "witness")}
        for check in report["checks"]
        for finding in check["findings"]
    ]
    return {
        "verdict": report["verdict"],
        "reason": next((check["reason"] for check in short if check["reason"]), None),
        "summary": "; ".join(check["summary"] for check in short) if report["checks"] else stderr[-300:],
        "changes": report.get("changes"),
        "findings": findings,
        "replays": [found for check in report["checks"] if (found := (check.get("evidence") or {}).get("replay"))],
        "tests_passed": all(finding["rule"] != "test-failed" for finding in findings),
    }


def replay(
    source: Path, commits: list[str], contract: Path | None, python: Path, baseline: Path | None
) -> Iterator[Row]:
    installs = [("state", python), *([("baseline", baseline)] if baseline else [])]
    with cloned(source) as clone:
        for commit in commits:
            git(clone.root, "checkout", "-q", "--force", "--detach", commit)
            rows = {state: clone.verify(install, f"{commit}~1", contract, state) for state, install in installs}
            installs.reverse()  # Whichever runs second finds the system's caches warm.
            row = {
                "project": source.name,
                "commit": commit,
                "subject": git(clone.root, "log", "-1", "--format=%s").strip(),
                "source_and_tests": changes_source_and_tests(clone.root, commit),
            } | rows["state"]
            if baseline:
                row["baseline"] = {key: rows["baseline"][key] for key in ("verdict", "reason", "seconds")}
            yield row


def contradicting_rules(row: Row) -> set[str]:
    blocking = (f for f in row["findings"] if f["level"] == "block" and f["verdict"] == "contradicted")
    return {finding["rule"] for finding in blocking}


def verdict_counts(rows: list[Row]) -> Row:
    verdicts = Counter(row["verdict"] for row in rows)
    return {name.capitalize(): verdicts[name] for name in ("supported", "unverified", "contradicted", "error")}


def summary(name: str, rows: list[Row]) -> Row:
    together = [row["verdict"] == "supported" for row in rows if row["source_and_tests"]]
    contradicted = [row for row in rows if row["verdict"] == "contradicted"]
    causes = [sorted(contradicting_rules(row)) for row in contradicted]
    rules = Counter(rule for cause in causes for rule in cause)
    return {
        "Project": name,
        "Commits": len(rows),
        **verdict_counts(rows),
        "Source and tests together: supported": f"{sum(together)} of {len(together)}",
        "Contradicted though their own tests pass": sum(row["tests_passed"] for row in contradicted),
        "Contradicted by broken names": sum(any(rule.startswith(BROKEN_NAMES) for rule in cause) for cause in causes),
        "Contradicted by rule": ", ".join(f"{rule} {count}" for rule, count in rules.most_common()),
    }


def timing(name: str, rows: list[Row]) -> Row:
    """A run that gave no report took no verify's time, so its commit is left out."""
    timed = [row for row in rows if "error" not in (row["verdict"], row["baseline"]["verdict"])]
    now, before = [row["seconds"] for row in timed], [row["baseline"]["seconds"] for row in timed]
    ratios = [row["seconds"] / row["baseline"]["seconds"] for row in timed]
    return {
        "Project": name,
        "Commits timed": len(timed),
        "Seconds": round(sum(now), 1),
        "Baseline's seconds": round(sum(before), 1),
        "Median ratio": f"{statistics.median(ratios):.2f}" if timed else "",
        "Total ratio": f"{sum(now) / sum(before):.2f}" if timed else "",
    }


def grouped(rows: list[Row], key: str) -> list[tuple[str, list[Row]]]:
    names = dict.fromkeys(row[key] for row in rows)
    return [*((name, [row for row in rows if row[key] == name]) for name in names), ("all", rows)]


def print_table(lines: list[Row]) -> None:
    table: list[Iterable[object]] = [lines[0], ["---"] * len(lines[0]), *(line.values() for line in lines)]
    print("", *(f"| {' | '.join(map(str, cells))} |" for cells in table), sep="\n")


def record(row: Row, title: str, file: Path | None) -> None:
    label = row["reason"] if row["verdict"] == "unverified" else row["verdict"]
    print(f"{title} {label}: {row['summary']}", flush=True)
    if file:
        with file.open("a") as stream:
            stream.write(json.dumps(row) + "\n")


def install(python: str) -> Path:
    """Not resolved, since a virtual environment's Python is a link."""
    if not (found := shutil.which(python)):
        raise argparse.ArgumentTypeError(f"{python} is not a program")
    return Path(found).absolute()


def parser_with_install(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--couldfail", type=install, default=sys.executable, metavar="PYTHON", help="judge with this Python's install"
    )
    return parser


def main() -> int:
    parser = parser_with_install(__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=30, help="how many of each repository's newest commits")
    parser.add_argument("--skip", type=int, default=0, help="leave out the newest N")
    parser.add_argument("--only", nargs="*", default=[], help="these commits alone")
    parser.add_argument("--contract", type=Path, help="for a project whose command is not the detected one")
    parser.add_argument("--json", type=Path, help="append one line per commit")
    parser.add_argument("--baseline", type=install, metavar="PYTHON", help="also time this Python's install")
    arguments = parser.parse_args()
    contract = arguments.contract and arguments.contract.resolve()
    rows = []
    for path in (path.resolve() for path in arguments.paths):
        window = (f"--max-count={arguments.commits}", f"--skip={arguments.skip}")
        commits = arguments.only or git(path, "rev-list", "--first-parent", "--min-parents=1", *window, "HEAD").split()
        for row in replay(path, commits, contract, arguments.couldfail, arguments.baseline):
            rows.append(row)
            record(row, f"{path.name} {row['commit'][:8]} ({row['subject'][:60]})", arguments.json)
    print_table([summary(*group) for group in grouped(rows, "project")])
    if arguments.baseline:
        print_table([timing(*group) for group in grouped(rows, "project")])
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
