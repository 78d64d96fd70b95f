"""Which of the project's functions and files a run's tests used.

With `maps` in the plan, probes append lines of tab-separated fields to the file `usage` in the run's folder. WHO is a
test's id, a test file's path, or empty for what ran at import.

    keys  BASE64  WHO   four bytes for each function or file, as `key` makes them
    file  PATH    WHO   one file, from the repository's root; with a final slash, a package whose build was loaded
"""

import binascii
from collections import defaultdict

from couldfail.runners.plan import RunFolder
from couldfail.workspace.process import MAX_LOG_BYTES

KEY_BYTES = 4


def key(path: str, function: str = "") -> bytes:
    """`function` is an outermost one, with its classes. Two that share a key only make more tests be chosen."""
    return binascii.crc32(f"{path}::{function}".encode(errors="replace")).to_bytes(KEY_BYTES, "little")


def read_usage(folder: RunFolder) -> dict[str, bytes]:
    """Judged code can write to the file too, so a line of another form is passed over."""
    used: dict[str, list[bytes]] = defaultdict(list)
    if (path := folder.path / "usage").exists():
        with path.open("rb") as file:
            for line in file.readlines(MAX_LOG_BYTES):
                match line.decode(errors="replace").removesuffix("\n").split("\t", 2):
                    case ["file", name, who]:
                        used[who].append(key(name))
                    case ["keys", text, who] if len(text) % 4 == 0 and text.isascii():
                        used[who].append(_whole_keys(text))
    return {who: b"".join(parts) for who, parts in used.items()}


def _whole_keys(text: str) -> bytes:
    try:
        keys = binascii.a2b_base64(text)
    except binascii.Error:
        return b""
    return keys[: len(keys) - len(keys) % KEY_BYTES]
