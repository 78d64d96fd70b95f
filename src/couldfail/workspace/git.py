"""A user's repository, read without changing it: the objects and indexes that we make are kept in our own folder."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.places import Place
from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.core.text import encodable
from couldfail.workspace.identity import local_name
from couldfail.workspace.objects import LFS_FOLDER, Lease
from couldfail.workspace.process import Captured, capture
from couldfail.workspace.quick_fingerprint import LFS_PLACES, git_environment, git_reading
from couldfail.workspace.state import folder_name, state_home, write_atomically

CHECKOUT_NOTE = "checkout"
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "index.sparse=false",
    "submodule.recurse=false",
    "gc.auto=0",
)
_WRITERS = ("add", "update-index", "write-tree", "mktree", "hash-object")
_PLAIN_DIFFERENCE = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class NoRepositoryError(UsageError):
    pass


def split_nul(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Repository:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
        self._env = git_environment()
        queries = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format"]
        # HEAD is asked for twice, to show that it did not move while its tree was read.
        heads = ["--revs-only", "HEAD^{commit}", "HEAD^{tree}", "HEAD^{commit}", "--symbolic-full-name", "HEAD"]
        answer = capture(["git", "rev-parse", *queries, *heads], cwd=folder, env=self._env)
        lines = os.fsdecode(answer.stdout).split("\n")[:-1]
        if len(lines) < len(queries):
            if "not a git repository" in answer.complaint:
                raise NoRepositoryError(f"{folder.resolve()} is not a git repository, nor inside one")
            raise UsageError(f"git cannot use {folder.resolve()}: {answer.complaint.removeprefix('fatal: ')}")
        self.root = Path(lines[0])
        self.git_dir = Path(lines[1])
        self.common_dir = (folder / lines[2]).resolve()
        self.object_format = lines[3]
        self.head = lines[4] if len(lines) > len(queries) else None
        self._trees = {lines[4]: lines[5]} if self.head and lines[6:7] == [self.head] else {}
        self._head_name = lines[7] if lines[7:] else None
        self._differences: dict[tuple[str, ...], bytes] = {}
        self.blobs: dict[str, bytes] = {}
        """Small ones that were read. An id always names the same bytes."""
        named = self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir
        self.local_name = local_name(self.common_dir, self.head, self.root)
        self.project = self.local_name
        if os.environ.get(DATABASE_VARIABLE, "").strip():
            from couldfail.workspace.addresses import name_in_database

            self.project = name_in_database(named, self.local_name)
        self.state = state_home() / "projects" / self.project
        self.worktree_id = folder_name(self.root.name, self.root)
        self.object_folders = [self.common_dir / "objects"]
        self._objects: Path | None = None
        self._lease: Lease | None = None

    def require_commit(self) -> str:
        if self.head is None:
            raise UsageError(f"{self.root} has no commits yet: make one, so that there is a base to compare with")
        return self.head

    def require_settled(self) -> None:
        for marker, operation in _UNFINISHED.items():
            if (self.git_dir / marker).exists():
                raise UsageError(f"a {operation} is in progress: finish it, or run `git {operation} --abort`")

    @property
    def branch(self) -> str | None:
        """None while HEAD is detached."""
        return (
            os.fsdecode(self.attempt("symbolic-ref", "-q", "HEAD").stdout).strip().removeprefix("refs/heads/") or None
        )

    def place(self) -> Place:
        """As it was when this object was made, since the checkout may be on another branch by the end of a run."""
        name = self._head_name
        branch = self.branch if name is None else None if name == "HEAD" else name.removeprefix("refs/heads/")
        return Place(encodable(str(self.root)), branch and encodable(branch))

    @property
    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @property
    def objects(self) -> Path:
        """Our own object folder, made on first use."""
        if self._objects is None:
            if self.state.is_relative_to(self.root):
                raise UsageError(f"the state folder {state_home()} is inside the repository: set COULDFAIL_HOME")
            self._objects = self.state / "objects"
            state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            self._objects.mkdir(parents=True, exist_ok=True)
            self._note_checkout()
            if self.project != self.local_name and not self.common_dir.is_relative_to(state_home()):
                from couldfail.workspace.addresses import keep_name

                keep_name(self.local_name, self.project)
        return self._objects

    def _note_checkout(self) -> None:
        """For the board: a project's name holds only a digest of where it is."""
        note = self.state / CHECKOUT_NOTE
        checkout = os.fsencode(self.common_dir.parent if self.common_dir.name == ".git" else self.root)
        noted = note.read_bytes() if note.exists() else b""
        # A shared project has many clones and a bare repository many worktrees, of which any that is left will do.
        any_will_do = self.project != self.local_name or self.common_dir.name != ".git"
        stands = noted == checkout or (any_will_do and os.path.isdir(noted))
        if not stands and not self.common_dir.is_relative_to(state_home()):
            write_atomically(note, checkout)

    def adopt(self, nested: "Repository") -> None:
        """Make a submodule write to our object folder, and its objects readable from here."""
        nested._objects = self.objects
        self.object_folders += nested.object_folders
        nested.object_folders = self.object_folders

    def attempt(
        self, *args: str, index: Path | None = None, work_tree: Path | None = None, stdin: bytes | None = None
    ) -> Captured:
        env = self._env | {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(work_tree or self.root),
            "GIT_OBJECT_DIRECTORY": str(self.objects),
        }
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        if work_tree or args[0] in _WRITERS:
            places = (self.objects / LFS_FOLDER, self.root, *(path.parent for path in self.object_folders))
            env[LFS_PLACES] = json.dumps(list(map(str, places)))
        quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in self.object_folders)
        borrowing = env | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(f'"{path}"' for path in quoted)}
        git = git_reading(*_SETTINGS, *(["core.sparseCheckout=false"] if work_tree else []))
        run = partial(capture, cwd=work_tree or self.root, stdin=stdin)
        if args[0] not in _WRITERS:
            return run([*git, *args], env=borrowing)
        self._lease = self._lease or Lease(self.objects)
        with self._lease.writing():
            answer = self._write_apart(partial(run, env=env), git, args, index) or run([*git, *args], env=borrowing)
            self._lease.keep(answer.stdout)
        return answer

    def _write_apart(
        self, run: Callable[[list[str]], Captured], git: list[str], args: Sequence[str], index: Path | None
    ) -> Captured | None:
        """Git renews the time of an object that it was about to write, so the user's are kept out of its sight.

        None where it needs them: in a partial clone, for a sparse index, or to see whether CRLF was committed.
        """
        if any((self.common_dir / "objects" / "pack").glob("*.promisor")):
            return None
        with self.scratch_index() as before:
            if index and index.exists():
                shutil.copy2(index, before)
            flags = ["--missing-ok"] if args[0] == "write-tree" else []
            answer = run([*git, "-c", "core.safecrlf=warn", *args, *flags])
            if not answer.code and not answer.stderr:
                return answer
            if index and before.exists():
                before.replace(index)
        return None

    def git(
        self, *args: str, index: Path | None = None, work_tree: Path | None = None, stdin: bytes | None = None
    ) -> bytes:
        if (known := self._differences.get(args)) is not None:
            return known
        answer = self.attempt(*args, index=index, work_tree=work_tree, stdin=stdin)
        if answer.code:
            raise UnavailableError(f"git {args[0]} failed: {answer.complaint}")
        # A stop asks several times how the same two trees differ.
        if args[:-2] == _PLAIN_DIFFERENCE and all(map(self._is_id, args[-2:])):
            self._differences = {args: answer.stdout}
        return answer.stdout

    def _is_id(self, revision: str) -> bool:
        return len(revision) == len(self.head or "") and not revision.strip("0123456789abcdef")

    def line(self, *args: str, index: Path | None = None, stdin: bytes | None = None) -> str:
        return os.fsdecode(self.git(*args, index=index, stdin=stdin)).strip()

    def empty_tree(self) -> str:
        return self.line("mktree", stdin=b"")

    def resolve(self, revision: str) -> str | None:
        answer = self.attempt("rev-parse", "--verify", "-q", "--end-of-options", revision)
        return None if answer.code else answer.stdout.decode().strip()

    def tree_of(self, revision: str) -> str:
        return self._trees.get(revision) or self.line("rev-parse", f"{revision}^{{tree}}")

    def worktrees(self) -> list[Path]:
        return list(dict.fromkeys([self.root, *self.worktree_branches()]))

    def worktree_branches(self) -> dict[Path, str | None]:
        records = os.fsdecode(self.git("worktree", "list", "--porcelain")).split("\n\n")
        listed = (dict(line.partition(" ")[::2] for line in record.split("\n")) for record in records)
        return {
            Path(facts["worktree"]): facts.get("branch", "").removeprefix("refs/heads/") or None
            for facts in listed
            if "worktree" in facts
        }

    @contextmanager
    def scratch_index(self) -> Iterator[Path]:
        path = self.objects / f"index-{os.urandom(8).hex()}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)
