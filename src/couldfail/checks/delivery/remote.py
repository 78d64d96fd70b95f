"""Asks a git remote, without a prompt, without hanging and without a trace in the user's repository."""

import os
import shlex
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from couldfail.checks.delivery.destination import without_credentials
from couldfail.core.errors import UnavailableError
from couldfail.core.text import one_line
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline
from couldfail.workspace.process import capture, supervise
from couldfail.workspace.quick_fingerprint import git_environment
from couldfail.workspace.temporary import temporary_prefix

# ssh has no terminal to ask on either, as every child starts a session of its own.
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_NETWORK_VARIABLES = ("GIT_ALLOW_PROTOCOL", "GIT_PROXY_", "GIT_HTTP_")
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "credential.interactive=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
    "fetch.bundleURI=",
    # One pack, so that `couldfail gc` removes all of a fetch or none of it.
    "fetch.unpackLimit=1",
)
_OBJECTS_ONLY = ("--no-write-fetch-head", "--refmap=", "--no-tags", "--no-prune", "--no-recurse-submodules", "--quiet")
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_FETCH_PATIENCE = 3
_MAX_LISTING_BYTES = 64 * 2**20


class Remote:
    def __init__(self, repository: Repository, name: str, address: str, seconds: float, deadline: Deadline) -> None:
        """`address` is the remote's name where that leads to the right URL, since settings may hang on the name."""
        self.repository, self.name = repository, without_credentials(name)
        self._address, self._seconds, self._deadline = address, seconds, deadline

    @cached_property
    def url(self) -> str:
        return self.repository.line("ls-remote", "--get-url", "--", self._address)

    @property
    def is_this_repository(self) -> bool:
        path = unquote(self.url.removeprefix("file://")) if self.url.startswith("file://") else self.url
        folder = self.repository.root / os.path.expanduser(path)
        found = next(filter(os.path.isdir, (folder, Path(f"{folder}.git"))), None)
        if found is None:
            return False
        answer = capture(["git", "rev-parse", "--git-common-dir"], cwd=found, env=git_environment())
        theirs = (found / os.fsdecode(answer.stdout).strip()).resolve()
        return not answer.code and theirs.is_relative_to(self.repository.common_dir)

    @cached_property
    def _listing(self) -> list[tuple[str, str]]:
        return self._list("HEAD", "refs/heads/*")

    @cached_property
    def branches(self) -> dict[str, str]:
        rows = ((tip, ref) for tip, ref in self._listing if ref.startswith("refs/heads/") and " " not in tip)
        return {ref.removeprefix("refs/heads/"): tip for tip, ref in rows}

    @property
    def default(self) -> str | None:
        declared = (tip.removeprefix("ref: refs/heads/") for tip, ref in self._listing if ref == "HEAD")
        return next((name for name in (*declared, *_USUAL_DEFAULTS) if name in self.branches), None)

    def other_ref_at(self, commit: str) -> str | None:
        """CI checks out tags and the refs of pull requests too."""
        rows = self._list("refs/tags/*", "refs/pull/*", "refs/merge-requests/*")
        return next((ref.removesuffix("^{}") for tip, ref in rows if tip == commit), None)

    def fetch(self, branches: Iterable[str]) -> None:
        """Brings what we lack of these branches into our own object folder."""
        tips = {self.branches[name] for name in branches}
        # With any other command, a partial clone would fetch what is missing by itself, and without our limits.
        query = ("rev-list", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        lacking = tips - set(self.repository.line(*query, stdin="".join(f"{tip}\n" for tip in tips).encode()).split())
        if refs := [f"refs/heads/{name}" for name, tip in self.branches.items() if tip in lacking]:
            wanted = refs if len(refs) <= 100 else sorted(lacking)
            self._ask("fetch", *_OBJECTS_ONLY, "--", self._address, *wanted, patience=_FETCH_PATIENCE)

    def merge_tree(self, one: str, other: str) -> str | None:
        """None on a conflict, and before git 2.38. In a partial clone it may have to fetch files."""
        lines = self._ask("merge-tree", "--write-tree", one, other, may_fail=True)
        return lines[0] if lines else None

    def _list(self, *patterns: str) -> list[tuple[str, str]]:
        rows = (row.partition("\t") for row in self._ask("ls-remote", "--symref", "--", self._address, *patterns))
        return [(tip, ref) for tip, _, ref in rows]

    def _ask(self, *args: str, patience: int = 1, may_fail: bool = False) -> list[str]:
        self._deadline.check()
        seconds = self._seconds * patience
        argv = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args]
        with tempfile.TemporaryDirectory(prefix=temporary_prefix("remote")) as folder:
            output, log = Path(folder, "output"), Path(folder, "log")
            finished = supervise(
                f"exec {shlex.join(argv)} >{shlex.quote(str(output))}",
                cwd=self.repository.root,
                env=self._environment(),
                log=log,
                timeout=seconds,
                tick=self._deadline.check,
            )
            if finished.stopped == "time":
                why = f"no answer within {seconds:g} s"
            elif finished.stopped or output.stat().st_size > _MAX_LISTING_BYTES:
                why = "its answer is too long"
            elif finished.code and may_fail:
                return []
            elif finished.code:
                why = _complaint(log.read_text(errors="replace"))
            else:
                return os.fsdecode(output.read_bytes()).split("\n")[:-1]
        raise UnavailableError(f"could not ask {self.name}: {why}")

    def _environment(self) -> dict[str, str]:
        repository = self.repository
        quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in repository.object_folders)
        network = {name: value for name, value in os.environ.items() if name.startswith(_NETWORK_VARIABLES)}
        places = {
            "GIT_DIR": str(repository.git_dir),
            "GIT_OBJECT_DIRECTORY": str(repository.objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(f'"{path}"' for path in quoted),
        }
        return git_environment() | network | places | _NO_PROMPTS


def _complaint(log: str) -> str:
    """ssh gives the cause on the line before git's own, which says only that it could not read."""
    lines = [line for line in without_credentials(log).splitlines() if line.strip()]
    position = next((n for n, line in enumerate(lines) if line.startswith("fatal:")), len(lines) - 1)
    if position > 0 and "Could not read from remote" in lines[position]:
        position -= 1
    said = lines[position].removeprefix("fatal: ") if lines else "git failed without a word"
    return (
        "it wants a password, and no credential helper has one" if "prompts disabled" in said else one_line(said, 160)
    )
