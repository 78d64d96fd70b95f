"""Judges changes as refactors, and counts the witnesses: wanted where behaviour differs, suspect where it should not.

    python -m benchmarks.accuracy.witnesses FOLDER --json FILE [--kind KIND...] [--baseline PYTHON | --selfsame PROGRAM]

FOLDER/index.jsonl has a line for each case, with its `id`, `project`, `kind`, `language`, `application`, `checkout`,
`base`, `command` and `expected` (`differs` or `same`), and either a `patch` or a `work` commit. An optional `path` is a
folder of programs to put first on PATH. Paths are relative to FOLDER. The checkout has its environment in ignored
files, and is left as it is. A case that FILE already has an answer for is not judged again, and the tables cover the
chosen cases of every shard.
"""

import os
import shlex
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, groupby
from operator import itemgetter
from pathlib import Path

from benchmarks.accuracy.patches import read_rows, shard, write_contract
from benchmarks.accuracy.replay import (
    Clone,
    Row,
    cloned,
    git,
    grouped,
    install,
    parser_with_install,
    print_table,
    record,
    verdict_counts,
)

SELFSAME_SECONDS = 30
COMMONEST_REASONS = 25
_LABELS = ("id", "project", "kind", "language", "application", "expected")
_CHANGED = "import sys; from probe.extract import changed_keys; print(*changed_keys('.', sys.argv[1], 'WORKTREE'))"

Judge = Callable[[Clone, Row], Row]


def witnesses_of(findings: list[Row]) -> list[Row]:
    found = (finding for finding in findings if finding["rule"] == "behaviour-changed" and finding["witness"])
    return [finding["witness"] | {key: finding[key] for key in ("level", "message")} for finding in found]


def by_couldfail(python: Path, baseline: Path | None) -> Judge:
    installs = [("state", python), *([("baseline", baseline)] if baseline else [])]
    orders = cycle([installs, installs[::-1]])  # Whichever runs second finds the system's caches warm.

    def judge(clone: Clone, case: Row) -> Row:
        contract = write_contract(clone, case["command"])
        rows = {
            state: clone.verify(each, case["base"], contract, state, "--intent", "refactor")
            for state, each in next(orders)
        }
        row = rows["state"] | {"witnesses": witnesses_of(rows["state"]["findings"])}
        if baseline:
            row["baseline"] = {key: rows["baseline"][key] for key in ("verdict", "reason", "seconds")}
        return row

    return judge


def _base_with_generated_code(clone: Clone, base: str) -> str:
    """selfsame's fuzzer checks the base out anew, and could not import it without an ignored `_version.py`."""
    ignored = git(clone.root, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory").split("\0")
    git(clone.root, "read-tree", base)
    git(clone.root, "update-index", "--add", "--", *(path for path in ignored if path.endswith(".py")))
    tree = git(clone.root, "write-tree").strip()
    return git(clone.root, "-c", "user.name=x", "-c", "user.email=x", "commit-tree", tree, "-m", "base").strip()


def by_selfsame(program: Path, clone: Clone, case: Row) -> Row:
    """At its strongest: it records the changed functions, replays the tests' inputs, and then fuzzes from them.

    PROGRAM is in a virtual environment that holds nothing else, and runs under the project's own Python.
    """
    base, capture = _base_with_generated_code(clone, case["base"]), clone.scratch / "calls"
    capture.unlink(missing_ok=True)
    imports = [clone.env["PYTHONPATH"], *map(str, program.parents[1].glob("lib/*/site-packages"))]
    env = clone.env | {
        "PATH": f"{clone.root / '.venv/bin'}{os.pathsep}{clone.env['PATH']}",
        "PYTHONPATH": os.pathsep.join(imports),
        "TMPDIR": str(clone.scratch),
        # Its hook is imported before its pytest plugin, which stops a suite that makes errors of warnings.
        "PYTEST_ADDOPTS": "-W ignore::pytest.PytestAssertRewriteWarning",
    }
    run = partial(subprocess.run, cwd=clone.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    keys = [key.split("::") for key in run(["python", "-c", _CHANGED, base], check=True).stdout.split()]
    modules, functions = (",".join({key[part] for key in keys}) for part in (0, 1))
    only_changed = ["--modules", modules, "--funcs", functions]
    steps = {
        "capture": [*only_changed, "--out", capture, "--", *shlex.split(case["command"])],
        "replay": [clone.root, base, "WORKTREE", capture],
        "fuzz": [clone.root, base, "WORKTREE", capture],
    }
    row: Row = {"verdict": "no divergence", "witnesses": [], "steps": {}}
    started = time.monotonic()
    for step, arguments in steps.items():
        # On SIGTERM it ends its own workers, which the SIGKILL of subprocess's limit would leave behind.
        left = max(SELFSAME_SECONDS - (time.monotonic() - started), 0.1)
        process = run(["timeout", "-k", "5", f"{left:.1f}", "python", program, step, *arguments], errors="replace")
        row["steps"][step] = {"exit": process.returncode, "output": (process.stdout + process.stderr)[-1500:]}
        row["seconds"] = row["steps"][step]["ended"] = round(time.monotonic() - started, 2)
        if process.returncode:
            row["verdict"] = selfsame_verdict(process.returncode, process.stdout)
            row["witnesses"] = [{"message": f"found by {step}"}] * (row["verdict"] == "divergent")
            break
    return row | {"summary": f"after {step}"}


def selfsame_verdict(code: int, output: str) -> str:
    """Of a step that failed. A crash of its own exits with 1, as a divergence does, but prints no tally."""
    if code == 1 and ("DIVERGENCE(S)" in output or "Divergences found ONLY by fuzzing" in output):
        return "divergent"
    return "out of time" if code in (124, 137) else "crashed"


def judged(folder: Path, cases: list[Row], judge: Judge) -> Iterator[Row]:
    for checkout, group in groupby(cases, itemgetter("checkout")):
        with cloned(folder / checkout) as clone:
            for case in group:
                git(clone.root, "checkout", "-q", "--force", "--detach", case.get("work", case["base"]))
                git(clone.root, "clean", "-qfd")
                if "patch" in case:
                    git(clone.root, "apply", str(folder / case["patch"]))
                programs = [str(folder / case["path"])] if "path" in case else []
                env = clone.env | {"PATH": os.pathsep.join([*programs, clone.env["PATH"]])}
                yield {key: case[key] for key in _LABELS} | judge(replace(clone, env=env), case)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else ""


def _median(values: list[float]) -> str:
    return f"{statistics.median(values):.2f}" if values else ""


def summary(name: str, rows: list[Row]) -> Row:
    differs, same = ([row for row in rows if row["expected"] == expected] for expected in ("differs", "same"))
    return {
        "Cases": name,
        "Differs: a witness": _share(sum(bool(row["witnesses"]) for row in differs), len(differs)),
        "Same: a witness, to be read": _share(sum(bool(row["witnesses"]) for row in same), len(same)),
        "Median seconds": _median([row["seconds"] for row in rows if row["verdict"] != "error"]),
    }


def verdicts(name: str, rows: list[Row]) -> Row:
    """A run that gave no report took no verify's time, so it is left out of the time added."""
    timed = [row for row in rows if "baseline" in row and "error" not in (row["verdict"], row["baseline"]["verdict"])]
    replays = [replay for row in rows for replay in row["replays"]]
    return summary(name, rows) | {
        "False passes": sum(row["expected"] == "differs" and row["verdict"] == "supported" for row in rows),
        **verdict_counts(rows),
        "Tests failed": sum(not row["tests_passed"] for row in rows),
        "Recorded": _share(*(sum(replay[key] for replay in replays) for key in ("recorded", "reached"))),
        "Median seconds of replay": _median([replay["seconds"] for replay in replays]),
        "Median seconds added": _median([row["seconds"] - row["baseline"]["seconds"] for row in timed]),
    }


def reasons(rows: list[Row]) -> list[list[Row]]:
    """The units' evidence, its commonest reasons, and why units were not compared."""
    units = [(row["expected"], unit) for row in rows for unit in row["changes"] or ()]
    whys = [(row["expected"], why) for row in rows for each in row["replays"] for why in each["not_compared"].values()]
    tallies = {
        "Evidence": Counter((expected, unit["evidence"]) for expected, unit in units),
        "Why": Counter((expected, f"{unit['evidence']}: {unit['why'][:90]}") for expected, unit in units),
        "Not compared": Counter(whys),
    }
    return [
        [{"Expected": key[0], title: key[1], "Units": count} for key, count in tally.most_common(COMMONEST_REASONS)]
        for title, tally in tallies.items()
        if tally
    ]


def tables(rows: list[Row], is_selfsame: bool) -> list[list[Row]]:
    rows = [row | {"sort": "applications" if row["application"] else "libraries"} for row in rows]
    line = summary if is_selfsame else verdicts
    counts = [[line(*group) for group in grouped(rows, key)] for key in ("project", "kind", "language", "sort")]
    return counts if is_selfsame else counts + reasons(rows)


def main() -> int:
    parser = parser_with_install(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--json", type=Path, required=True, help="append one line per case, and resume from them")
    for key in ("kind", "language", "project"):
        parser.add_argument(f"--{key}", nargs="+", default=[], help=f"cases of this {key} alone")
    parser.add_argument("--only", dest="id", nargs="+", default=[], help="these cases alone")
    parser.add_argument("--shard", type=shard, default="1/1", metavar="K/N", help="every Nth case, from the Kth")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--baseline", type=install, metavar="PYTHON", help="also time this Python's install")
    other.add_argument("--selfsame", type=install, metavar="PROGRAM", help="judge the Python cases with it instead")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    index = cases = sorted(read_rows(folder / "index.jsonl").values(), key=itemgetter("checkout", "base", "id"))
    for key in ("kind", "language", "project", "id"):
        wanted = getattr(arguments, key)
        if unknown := set(wanted) - {case[key] for case in index}:
            parser.error(f"no case has the {key} {', '.join(sorted(unknown))}")
        cases = [case for case in cases if not wanted or case[key] in wanted]
    judge = by_couldfail(arguments.couldfail, arguments.baseline)
    if arguments.selfsame:
        cases, judge = (
            [case for case in cases if case["language"] == "python"],
            partial(by_selfsame, arguments.selfsame),
        )
    arguments.json.touch()
    done = {name for name, row in read_rows(arguments.json).items() if row["verdict"] != "error"}
    for row in judged(folder, [case for case in cases[arguments.shard] if case["id"] not in done], judge):
        witness = f"WITNESS {row['witnesses'][0]['message']}" if row["witnesses"] else "no witness"
        record(row, f"{row['id']} ({row['expected']}, {row['seconds']} s, {witness})", arguments.json)
    answers = read_rows(arguments.json)
    for table in tables([answers[case["id"]] for case in cases if case["id"] in answers], bool(arguments.selfsame)):
        print_table(table)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
