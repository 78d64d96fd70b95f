"""One real git repository per project, rewritten for each case so that build caches stay warm."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.accuracy.case import Case, CorpusError, Project, Tree

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS / "bin"), os.environ.get("PATH", "")])
TIMEOUT_SECONDS = 300
_SETTINGS = {
    "PATH": SEARCH_PATH,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "CARGO_NET_OFFLINE": "true",
    "npm_config_update_notifier": "false",
}
# Under CI, vitest refuses `.only` and neither vitest nor jest writes snapshots: results would depend on the machine.
_WITHHELD = ("CI", "VIRTUAL_ENV", "GIT_", "PYTEST_", "NODE_ENV")


def missing_tool(project: Project) -> str | None:
    if project.npm_package and not _node_modules(project.npm_package).is_dir():
        return f"the npm package {project.npm_package}"
    return next((name for name in project.programs if not shutil.which(name, path=SEARCH_PATH)), None)


def _node_modules(package: str) -> Path:
    return TOOLS / "js" / package / "node_modules"


class Repository:
    def __init__(self, project: Project, scratch: Path) -> None:
        self.project = project
        self.root = scratch / project.name
        self._written: Tree = {}
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
        self._environment |= _SETTINGS | {"COULDFAIL_HOME": str(scratch / "couldfail-home")}
        self.root.mkdir()
        self._git("init", "--quiet", "--initial-branch=main")
        if project.npm_package:
            shutil.copytree(_node_modules(project.npm_package), self.root / "node_modules", symlinks=True)

    def stage(self, case: Case) -> None:
        """Commits the case's base, and leaves its work uncommitted on top."""
        base, work, ignored = self.project.trees(case)
        self.hold(base)
        self._git("add", "--all")
        self._git("commit", "--quiet", "--allow-empty", "--message", "Start")
        self.hold(work | ignored)
        for path in ignored:
            self._git("check-ignore", path)

    def hold(self, tree: Tree) -> None:
        for path in self._written.keys() - tree.keys():
            (self.root / path).unlink()
            folder = (self.root / path).parent
            while not any(folder.iterdir()):
                folder.rmdir()
                folder = folder.parent
        for path, text in tree.items():
            file = self.root / path
            # Compared with the disk, because some cases' tests rewrite their own snapshots.
            if not file.exists() or file.read_text(encoding="utf-8") != text:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8")
        self._written = tree

    def run_tests(self) -> subprocess.CompletedProcess[str]:
        # Stale bytecode would survive an edit that keeps a file's length.
        return self.run("sh", "-c", self.project.command, PYTHONDONTWRITEBYTECODE="1")

    def run(self, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.root,
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def _git(self, *arguments: str) -> None:
        done = self.run("git", "-c", "user.name=Corpus", "-c", "user.email=corpus@example.com", *arguments)
        if done.returncode:
            raise CorpusError(f"git {' '.join(arguments)} exited {done.returncode}: {done.stderr.strip()}")
