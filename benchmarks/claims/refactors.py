"""Lists the real final messages that are taken for refactors, for a reader to judge."""

import json
import re
from pathlib import Path

from benchmarks.claims.__main__ import messages_in
from couldfail.claims.parser.detect import read_statement

_MENTIONS = r"(?i)refactor|clean\w*[- ]?up|\bNFC\b|no (behav|function)\w* change|behav.{0,24}(unchanged|preserv)"


def main() -> None:
    labels = [json.loads(line) for line in Path(__file__).with_name("labels.jsonl").read_text().splitlines()]
    texts = {label["id"]: messages_in(label["file"])[label["id"]] for label in labels}
    taken = {name: quote for name, text in texts.items() if (quote := read_statement(text).refactor)}
    for name, quote in taken.items():
        print(f"## {name}: {quote}\n\n{texts[name]}\n")
    mentions = sum(bool(re.search(_MENTIONS, text)) for text in texts.values())
    print(f"{len(texts)} messages, {mentions} with such a word, {len(taken)} taken for refactors")


if __name__ == "__main__":
    main()
