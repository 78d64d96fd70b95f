"""Where couldfail keeps what it stores, outside every repository."""

import hashlib
import os
import re
import stat
from pathlib import Path

from couldfail.core.errors import UsageError
from couldfail.workspace.quick_fingerprint import state_folder


def state_home() -> Path:
    return Path(state_folder())


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="surrogateescape")).hexdigest()


def folder_name(label: str, identity: Path) -> str:
    """Readable, unique to `identity`, and free of characters that build tools mishandle."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', label).strip('-')[:32] or 'repo'}-{digest(str(identity))[:12]}"


def number_setting(name: str, default: float) -> float:
    text = os.environ.get(name, "").strip()
    if not text:
        return default
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) <= 0:
        raise UsageError(f"{name} must be a number above zero, not {text!r}")
    return float(text)


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    aside.write_bytes(data)
    aside.replace(path)


def remove(path: Path) -> None:
    """Whatever is there, read-only folders included. Links are not followed."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    if not stat.S_ISDIR(mode):
        path.unlink()
        return
    if mode & 0o700 != 0o700:
        path.chmod(0o700)
    for name in os.listdir(path):
        remove(path / name)
    path.rmdir()
