"""Judges each commit of a repository's history against its parent: real, merged work that should not be blocked.

    python -m benchmarks.accuracy.replay PATH... [--commits N] [--skip N] [--json FILE]

PATH is a checkout whose dependencies are installed. It is cloned, and left as it is.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from couldfail.core.roles import Role, role_of
from couldfail.syntax.inline_tests import test_lines

Row = dict[str, Any]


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


def replay(source: Path, commits: list[str], contract: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="couldfail-replay-") as scratch:
        clone = Path(scratch, source.name)
        clone_with_dependencies(source, clone)
        # An editable install leads to the original, which stays at its own commit.
        imports = str(clone / "src" if (clone / "src").is_dir() else clone)
        env = os.environ | {"COULDFAIL_HOME": f"{scratch}/state", "PYTHONPATH": imports}
        for commit in commits:
            git(clone, "checkout", "-q", "--force", "--detach", commit)
            argv = [sys.executable, "-E", "-P", "-m", "couldfail", "verify", "--json", "--base", f"{commit}~1"]
            argv += ["--contract", str(contract)] if contract else []
            started = time.monotonic()
            process = subprocess.run(argv, cwd=clone, env=env, capture_output=True, text=True)
            report = json.loads(process.stdout) if process.stdout else {"verdict": "error", "checks": []}
            short = [check for check in report["checks"] if check["verdict"] != "supported"]
            yield {
                "project": source.name,
                "commit": commit,
                "subject": git(clone, "log", "-1", "--format=%s").strip(),
                "source_and_tests": changes_source_and_tests(clone, commit),
                "verdict": report["verdict"],
                "reason": next((check["reason"] for check in short if check["reason"]), None),
                "summary": "; ".join(check["summary"] for check in short)
                or process.stderr[-300:] * (not report["checks"]),
                "blocking": [f for check in short for f in check["findings"] if f["level"] == "block"][:10],
                "seconds": round(time.monotonic() - started, 1),
            }


def summary(name: str, rows: list[Row]) -> str:
    verdicts = Counter(row["verdict"] for row in rows)
    together = [row["verdict"] == "supported" for row in rows if row["source_and_tests"]]
    cells = (name, len(rows), verdicts["supported"], verdicts["unverified"], verdicts["contradicted"])
    return f"| {' | '.join(map(str, cells))} | {sum(together)} of {len(together)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=30, help="how many of each repository's newest commits")
    parser.add_argument("--skip", type=int, default=0, help="leave out the newest N")
    parser.add_argument("--only", nargs="*", default=[], help="these commits alone")
    parser.add_argument("--contract", type=Path, help="for a project whose command is not the detected one")
    parser.add_argument("--json", type=Path, help="append one line per commit")
    arguments = parser.parse_args()
    by_project: dict[str, list[Row]] = {}
    for path in (path.resolve() for path in arguments.paths):
        window = (f"--max-count={arguments.commits}", f"--skip={arguments.skip}")
        commits = arguments.only or git(path, "rev-list", "--first-parent", "--min-parents=1", *window, "HEAD").split()
        for row in replay(path, commits, arguments.contract and arguments.contract.resolve()):
            by_project.setdefault(path.name, []).append(row)
            label = row["reason"] if row["verdict"] == "unverified" else row["verdict"]
            print(f"{path.name} {row['commit'][:8]} {label}: {row['subject'][:60]} {row['summary']}", flush=True)
            if arguments.json:
                with arguments.json.open("a") as file:
                    file.write(json.dumps(row) + "\n")
    print("\n| Project | Commits | Supported | Unverified | Contradicted | Source and tests together: supported |")
    print("|---|---|---|---|---|---|")
    everything = [row for rows in by_project.values() for row in rows]
    for name, rows in (*by_project.items(), ("all", everything)):
        print(summary(name, rows))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
