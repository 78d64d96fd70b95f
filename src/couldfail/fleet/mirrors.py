"""A worker's bare copy of each repository. Only the worker writes to it, with its own credentials."""

import os
from pathlib import Path

from couldfail.core.errors import UnavailableError
from couldfail.fleet.allowlist import PROTOCOLS
from couldfail.ledger.files import locked
from couldfail.workspace.addresses import local_path
from couldfail.workspace.process import Captured, capture
from couldfail.workspace.quick_fingerprint import git_environment
from couldfail.workspace.state import digest, remove

_FETCH_SECONDS = 1800
# A redirect leads off the allow-list, and upkeep would take objects from under a running job.
_SETTINGS = ("http.followRedirects=false", "gc.auto=0", "maintenance.auto=false", f"core.hooksPath={os.devnull}")


class Mirror:
    def __init__(self, home: Path, url: str) -> None:
        # Links are followed once, so that the path which was allowed is the one that is read.
        self._url = url if (path := local_path(url)) is None else os.path.realpath(path)
        self.path = home / f"{digest(self._url)[:24]}.git"

    def commits(self, *wanted: str, with_fresh_refs: bool) -> list[str | None]:
        """Their whole ids, or None for one that the repository lacks."""
        if self.path.exists() and not with_fresh_refs and None not in (found := self._resolved(wanted)):
            return found
        with locked(self.path.with_suffix(".lock"), _FETCH_SECONDS):
            if not self.path.exists():
                self._clone()
            elif with_fresh_refs or None in self._resolved(wanted):
                self._fetch()
            # A pull request's commit may be on no branch. A server that lacks it says so by failing.
            for commit, known in zip(wanted, self._resolved(wanted), strict=True):
                if not known and len(commit) in (40, 64):
                    self._attempt("fetch", "-q", "--no-tags", "--", self._url, f"{commit}:refs/submitted/{commit}")
        return self._resolved(wanted)

    def tree_of(self, commit: str) -> str:
        return self._git("rev-parse", f"{commit}^{{tree}}").decode().strip()

    def _resolved(self, wanted: tuple[str, ...]) -> list[str | None]:
        asked = "".join(f"{commit}^{{commit}}\n" for commit in wanted).encode()
        answers = self._git("cat-file", "--batch-check=%(objectname)", stdin=asked).decode().splitlines()
        # A branch or tag that is named like a short id would win over the id.
        return [
            each if each.isalnum() and each.startswith(commit) else None
            for commit, each in zip(wanted, answers, strict=True)
        ]

    def _clone(self) -> None:
        for left in self.path.parent.glob(f"{self.path.stem}.draft-*"):
            remove(left)
        draft = self.path.with_suffix(f".draft-{os.urandom(4).hex()}")
        self._git("clone", "-q", "--bare", "--no-local", "--template=", "--", self._url, str(draft))
        draft.rename(self.path)

    def _fetch(self) -> None:
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        try:
            self._git("fetch", "-q", "--prune", "--", self._url, *refs)
        except UnavailableError:
            # A git that was killed leaves these, and they would fail every later try.
            for stale in self.path.rglob("*.lock"):
                stale.unlink(missing_ok=True)
            raise

    def _git(self, *words: str, stdin: bytes | None = None) -> bytes:
        answer = self._attempt(*words, stdin=stdin)
        if answer.code:
            raise UnavailableError(f"git {words[0]} failed for {self._url}: {answer.complaint}")
        return answer.stdout

    def _attempt(self, *words: str, stdin: bytes | None = None) -> Captured:
        env = git_environment() | {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)}
        place = [] if words[0] == "clone" else ["--git-dir", str(self.path)]
        argv = ["git", *place, *(word for setting in _SETTINGS for word in ("-c", setting)), *words]
        return capture(argv, cwd=self.path.parent, env=env, stdin=stdin, timeout=_FETCH_SECONDS)
