"""Fuzzes one parser: `python -m fuzz TARGET FOLDER [SECONDS] [libFuzzer's flags]`. It needs atheris.

FOLDER keeps the corpus from one run to the next, and each input that crashed, hung or used too much memory.
`python -m fuzz TARGET FILE` plays one such input again, without atheris. With no arguments it lists the targets.
"""

import hashlib
import os
import sys
import tempfile
from pathlib import Path


def fuzz(name: str, folder: Path, seconds: str = "60", *flags: str) -> None:
    import atheris

    corpus = folder / name
    corpus.mkdir(parents=True, exist_ok=True)
    with atheris.instrument_imports(include=["couldfail"]):
        from fuzz.table import TARGETS

        target = TARGETS[name]
        for seed in target.seeds():
            # Much is imported on first use, which must happen in here.
            target.run(seed)
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    if target.words:
        words = folder / f"{name}.dict"
        words.write_text("".join('"' + "".join(f"\\x{b:02x}" for b in word.encode()) + '"\n' for word in target.words))
        flags = (f"-dict={words}", *flags)
    limits = (f"-max_total_time={seconds}", f"-max_len={target.max_bytes}", "-rss_limit_mb=1500", "-timeout=5")
    output = (f"-artifact_prefix={folder}/{name}-", "-print_final_stats=1", "-verbosity=0")
    atheris.Setup([sys.argv[0], str(corpus), *limits, *output, *flags], target.run)
    atheris.Fuzz()


def main(arguments: list[str]) -> None:
    if len(arguments) > 1 and not Path(arguments[1]).is_file():
        folder = Path(arguments[1]).resolve()
        # libFuzzer ends the process itself, so whatever a target leaves has to be in there.
        (folder / "scratch").mkdir(parents=True, exist_ok=True)
        os.environ["COULDFAIL_HOME"] = tempfile.tempdir = str(folder / "scratch")
        return fuzz(arguments[0], folder, *arguments[2:])
    from fuzz.table import TARGETS

    if len(arguments) > 1:
        TARGETS[arguments[0]].run(Path(arguments[1]).read_bytes())
    else:
        print(*TARGETS, sep="\n")
    return None


main(sys.argv[1:])
