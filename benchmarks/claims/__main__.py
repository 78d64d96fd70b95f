"""Measures claim detection on real final messages, against the model-made labels in labels.jsonl."""

import argparse
import hashlib
import json
from collections import Counter
from functools import cache
from pathlib import Path

from benchmarks.public_data import public_folder
from couldfail.claims.job import load
from couldfail.claims.parser.detect import read_statement
from couldfail.transcripts.events import Message

PRECISION, RECALL = 0.95, 0.90


@cache
def messages_in(file: str) -> dict[str, str]:
    """By the digest that a label has in place of the text."""
    texts = (event.text for event in load(public_folder() / file).events if isinstance(event, Message))
    return {hashlib.sha256(text.encode()).hexdigest()[:16]: text for text in texts}


def rates(tally: Counter[str]) -> tuple[float, float]:
    found, labelled = tally["right"] + tally["extra"], tally["right"] + tally["missed"]
    return tally["right"] / (found or 1), tally["right"] / (labelled or 1)


def row(name: str, tally: Counter[str]) -> str:
    precision, recall = rates(tally)
    return f"| {name} | {tally['right']} | {tally['extra']} | {tally['missed']} | {precision:.1%} | {recall:.1%} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.claims", description=__doc__)
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--errors", action="store_true", help="list them; a half that was read is no longer untouched")
    arguments = parser.parse_args()
    labels = [json.loads(line) for line in Path(__file__).with_name("labels.jsonl").read_text().splitlines()]
    labels = [label for label in labels if label["half"] == arguments.half]
    tallies: dict[str, Counter[str]] = {}
    for label in labels:
        statement = read_statement(messages_in(label["file"])[label["id"]])
        found = {claim.kind.value: claim.quote for claim in statement.claims}
        found |= {"unfinished": statement.unfinished} if statement.unfinished else {}
        expected = {*label["kinds"], *(["unfinished"] if label["unfinished"] else [])}
        for kind in expected | found.keys():
            outcome = "missed" if kind not in found else "right" if kind in expected else "extra"
            tallies.setdefault(kind, Counter())[outcome] += 1
            if arguments.errors and outcome != "right":
                print(outcome, kind, label["file"], label["id"], found.get(kind, "")[:200])
    admissions = tallies.pop("unfinished", Counter())
    claims = sum(tallies.values(), Counter[str]())
    print(
        f"{len(labels)} messages\n\n| Kind | Right | Extra | Missed | Precision | Recall |\n|---|---|---|---|---|---|"
    )
    print(*(row(kind, tallies[kind]) for kind in sorted(tallies)), sep="\n")
    print(row("all claims", claims), row("admits unfinished work", admissions), sep="\n")
    precision, recall = rates(claims)
    return 0 if precision >= PRECISION and recall >= RECALL else 1


if __name__ == "__main__":
    raise SystemExit(main())
