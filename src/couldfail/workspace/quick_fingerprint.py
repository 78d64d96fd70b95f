"""A quick look at a checkout, for hooks that find nothing to do. What this module imports is paid at every stop."""

import os
import sys

from couldfail.workspace.quick_process import Started

_KEPT_VARIABLES = ("GIT_CONFIG", "GIT_EXEC_PATH", "GIT_SSL", "GIT_SSH", "GIT_CEILING_DIRECTORIES")
LFS_PLACES = "COULDFAIL_LFS_PLACES"
_LFS_FILTER = "import sys; sys.path.append(sys.argv[1]); from couldfail.workspace.lfs_filter import main; main()"


def state_folder() -> str:
    if named := os.environ.get("COULDFAIL_HOME"):
        return os.path.realpath(os.path.expanduser(named))
    if sys.platform == "linux" and "XDG_STATE_HOME" not in os.environ and os.environ.get("HOME"):
        # What platformdirs would say, which takes as long to import as Python takes to start.
        return os.path.realpath(os.path.expanduser("~/.local/state/couldfail"))
    import platformdirs

    return os.path.realpath(platformdirs.user_state_dir("couldfail"))


def git_environment() -> dict[str, str]:
    # Inside a git hook, GIT_DIR and GIT_INDEX_FILE would point us at the wrong repository.
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT_VARIABLES)}
    quiet = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
    return env | quiet


def git_reading(*settings: str) -> list[str]:
    """The start of a git command that reads a checkout's files, and starts no helper that writes to its `.git`."""
    package_folder = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    words = (sys.executable, "-I", "-S", "-c", _LFS_FILTER, package_folder)
    lfs = " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)
    settings = ("core.fsmonitor=false", f"filter.lfs.process={lfs}", "filter.lfs.required=true", *settings)
    return ["git", *(word for setting in settings for word in ("-c", setting))]


def checkouts_around(folder: str) -> list[str]:
    """Innermost first."""
    found, above = [], os.path.realpath(folder)
    while True:
        if os.path.exists(os.path.join(above, ".git")):
            found.append(above)
        if above == (above := os.path.dirname(above)):
            return found


def fingerprint(root: str) -> bytes | None:
    """Differs whenever HEAD or a file that git does not ignore may have changed. None if git cannot tell."""
    with start_status(root) as status:
        return fingerprint_from(root, status.output())


def start_status(root: str) -> Started:
    status = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"]
    return Started([*git_reading(), "-C", root, *status], git_environment(), timeout=20)


def fingerprint_from(root: str, status: bytes | None) -> bytes | None:
    if status is None:
        return None
    parts = [status]
    # A new repository at this path may have the very same commit, but not a file as old.
    for made in (os.path.join(root, ".git"), os.path.join(root, ".git", "config")):
        if os.path.isfile(made):
            parts.append(b"%d" % os.stat(made).st_ctime_ns)
    for row in status.split(b"\0")[:-1]:
        if not row.startswith(b"#"):
            path = os.path.join(os.fsencode(root), row.split(b" ", {b"1": 8, b"u": 10}.get(row[:1], 1))[-1])
            if os.path.isdir(path) and not os.path.islink(path):
                parts.append(fingerprint(os.fsdecode(path)) or os.urandom(8))
            elif os.path.lexists(path):
                found = os.lstat(path)
                parts.append(b"%d %d %d" % (found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return b"\0".join(parts)
