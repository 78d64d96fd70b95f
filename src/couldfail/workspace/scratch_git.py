"""A scratch copy's own `.git`: the project's history to read, and no remote that works."""

import os
import shlex
import shutil
from functools import cached_property
from pathlib import Path

from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.state import remove

REFUSAL = "couldfail: a scratch copy has no remote"


class ScratchGit:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self._repository = repository
        self._trap = folder / "no-remote.sh"
        self._attempts = folder / "remote-attempts"

    def attempts(self) -> list[str]:
        """`push` or `fetch`, for each time that a run reached for a remote since the last `rebuild`."""
        services = self._attempts.read_text().split() if self._attempts.exists() else []
        return ["push" if "receive" in service else "fetch" for service in services]

    def rebuild(self, root: Path, index: Path) -> None:
        """From nothing, so that no commit, hook or setting of an earlier run is left."""
        git_dir = root / ".git"
        remove(git_dir)
        self._attempts.unlink(missing_ok=True)
        for name in ("objects/info", "refs"):
            (git_dir / name).mkdir(parents=True)
        for name, text in self._files.items():
            (git_dir / name).write_bytes(os.fsencode(text))
        shutil.copy2(index, git_dir / "index")
        if self._repository.shallow:
            shutil.copyfile(self._repository.common_dir / "shallow", git_dir / "shallow")
        script = f'echo "$1" >> {shlex.quote(str(self._attempts))}\necho "{REFUSAL}" >&2\nexit 1\n'
        self._trap.write_bytes(os.fsencode(script))

    @cached_property
    def _files(self) -> dict[str, str]:
        repository = self._repository
        branch = os.fsdecode(repository.attempt("symbolic-ref", "-q", "HEAD").stdout).strip()
        refs = repository.git(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
        )
        return {
            "HEAD": f"ref: {branch}\n" if branch else f"{repository.head}\n",
            "packed-refs": os.fsdecode(refs),
            "objects/info/alternates": "".join(
                f"{path}\n" for path in (repository.objects, *repository.object_folders)
            ),
            "config": self._config(branch.removeprefix("refs/heads/")),
        }

    def _config(self, branch: str) -> str:
        trap = "ext::sh " + str(self._trap).replace("%", "%%").replace(" ", "% ") + " %S "
        lines = [
            "[core]\nrepositoryformatversion = 1\nbare = false",
            f"[extensions]\nobjectformat = {self._repository.object_format}",
            '[protocol "ext"]\nallow = always',
            # An empty prefix matches every address, so a push to a URL or a path ends here too.
            f"[url {_quoted(trap)}]\npushInsteadOf =",
        ]
        wanted = r"^(user\.(name|email)|remote\..*\.url|branch\..*\.(remote|merge))$"
        for setting in split_nul(self._repository.attempt("config", "-z", "--get-regexp", wanted).stdout):
            key, _, value = setting.partition("\n")
            section, _, rest = key.partition(".")
            name, _, option = rest.rpartition(".")
            if section == "user":
                lines.append(f"[user]\n{option} = {_quoted(value)}")
            elif section == "remote":
                lines.append(f"[remote {_quoted(name)}]\nurl = {_quoted(trap)}\npushurl = {_quoted(trap)}")
            elif name == branch:
                lines.append(f"[branch {_quoted(name)}]\n{option} = {_quoted(value)}")
        return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") + '"'
