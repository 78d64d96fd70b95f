"""Stands in for git-lfs in our git calls, which would write to the user's `.git` and download. Git starts it.

It speaks git's long-running filter protocol, described in gitattributes(5). Keep its imports light.
"""

import hashlib
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO

from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import LFS_PLACES, git_environment

POINTER_BYTES = 1024
_PACKET_BYTES = 65516
_POINTER = re.compile(rb"version https://\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*")


def pointed_at(data: bytes) -> str | None:
    found = _POINTER.fullmatch(data) if len(data) < POINTER_BYTES else None
    return found[1].decode() if found else None


class Filter:
    def __init__(self, own: str = "", checkout: str = "", *git_dirs: str) -> None:
        """Without a folder of our own nothing is stored."""
        self._own, self._checkout, self._git_dirs = own, checkout, git_dirs

    def clean(self, content: Iterable[bytes]) -> IO[bytes]:
        is_used = _setting("filter.lfs.process") or _setting("filter.lfs.clean")
        if not is_used:
            return io.BytesIO(b"".join(content))
        digest, start, size = hashlib.sha256(), b"", 0
        if self._own:
            os.makedirs(self._own, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._own) if self._own else open(os.devnull, "wb") as draft:
            for piece in content:
                digest.update(piece)
                draft.write(piece)
                start, size = start + piece[: POINTER_BYTES - len(start)], size + len(piece)
            if not size or pointed_at(start):
                return io.BytesIO(start)
            name = digest.hexdigest()
            if self._own and not any(map(os.path.isfile, self._users_copies(name))):
                draft.flush()
                os.link(draft.name, f"{draft.name}.whole")
                os.replace(f"{draft.name}.whole", os.path.join(self._own, name))
        return io.BytesIO(f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {size}\n".encode())

    def smudge(self, path: str, content: Iterable[bytes]) -> IO[bytes]:
        data = b"".join(content)
        if (name := pointed_at(data)) is None:
            return io.BytesIO(data)
        if stored := next(filter(os.path.isfile, (os.path.join(self._own, name), *self._users_copies(name))), None):
            return open(stored, "rb")
        if os.path.isfile(in_checkout := os.path.join(self._checkout, path)):
            with open(in_checkout, "rb") as file:
                # The user has not pulled it, so their own run sees a pointer too.
                if pointed_at(file.read(POINTER_BYTES)):
                    return io.BytesIO(data)
                file.seek(0)
                if hashlib.file_digest(file, "sha256").hexdigest() == name:
                    return open(in_checkout, "rb")
        raise FileNotFoundError(
            f"a version of {path} is in Git LFS and not on this machine: run `git lfs fetch` for the base's commit"
        )

    def _users_copies(self, name: str) -> Iterator[str]:
        for git_dir in self._git_dirs:
            store = _setting("lfs.storage", git_dir) or "lfs"
            yield os.path.join(git_dir, store, "objects", name[:2], name[2:4], name)


@cache
def _setting(key: str, git_dir: str | None = None) -> str:
    """As the user has it, without our own `-c`."""
    env = git_environment() | {"GIT_CONFIG_PARAMETERS": ""}
    if git_dir := git_dir or os.environ.get("GIT_DIR"):
        env["GIT_DIR"] = git_dir
    answer = capture(["git", "config", "--default=", "--get", key], cwd=".", env=env)
    if answer.code:
        raise OSError(f"git cannot read {key}: {answer.complaint}")
    return os.fsdecode(answer.stdout).strip()


def _received() -> Iterator[bytes]:
    """Up to the next flush."""
    while length := int(sys.stdin.buffer.read(4) or b"0", 16):
        yield sys.stdin.buffer.read(length - 4)


def _send(packets: Iterable[bytes]) -> None:
    for packet in packets:
        sys.stdout.buffer.write(b"%04x%b" % (len(packet) + 4, packet))
    sys.stdout.buffer.write(b"0000")
    sys.stdout.buffer.flush()


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(_PACKET_BYTES):
            yield piece


def main() -> None:
    lfs = Filter(*json.loads(os.environ.get(LFS_PLACES, "[]")))
    for reply in ([b"git-filter-server\n", b"version=2\n"], [b"capability=clean\n", b"capability=smudge\n"]):
        list(_received())
        _send(reply)
    while asked := dict(os.fsdecode(line).removesuffix("\n").split("=", 1) for line in _received()):
        try:
            cleaning = asked["command"] == "clean"
            result = lfs.clean(_received()) if cleaning else lfs.smudge(asked["pathname"], _received())
        except OSError as error:
            sys.exit(f"fatal: {error}")
        _send([b"status=success\n"])
        _send(_pieces(result))
        _send([])
