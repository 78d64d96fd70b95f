"""A worker's folders: the mirrors, and one folder for each job, of which none outlasts its worker for long."""

import os
import pwd
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.workspace.locks import try_lock
from couldfail.workspace.process import capture
from couldfail.workspace.state import digest, state_home


class WorkDirs:
    def __init__(self, account: pwd.struct_passwd | None) -> None:
        # Another account must not be let into the state folder, where the key is.
        aside = Path(tempfile.gettempdir(), f"couldfail-worker-{digest(str(state_home()))[:12]}")
        root = aside if account else state_home() / "fleet"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        facts = root.lstat()
        if account and (facts.st_uid != os.geteuid() or not stat.S_ISDIR(facts.st_mode)):
            raise UsageError(f"{root} is not this worker's own folder: remove it, or set TMPDIR")
        if account:
            os.chown(root, -1, account.pw_gid)
            root.chmod(0o710)
            os.umask(0o022)
        self.mirrors, self._jobs = root.resolve() / "mirrors", root.resolve() / "jobs"
        for folder in (self.mirrors, self._jobs):
            folder.mkdir(exist_ok=True)

    @contextmanager
    def job_folder(self) -> Iterator[Path]:
        while True:
            lock = self._jobs / f"{os.urandom(6).hex()}.lock"
            if held := try_lock(lock):
                with held:
                    # Another worker's `tidy` may have taken it for a dead one's, between its making and its locking.
                    if lock.exists():
                        try:
                            lock.with_suffix("").mkdir(mode=0o700)
                            yield lock.with_suffix("")
                        finally:
                            _remove(lock)
                        return

    def tidy(self) -> None:
        """Removes what dead workers left."""
        for lock in self._jobs.glob("*.lock"):
            if held := try_lock(lock):
                with held:
                    _remove(lock)


def _remove(lock: Path) -> None:
    """`rm` follows no link that is swapped in meanwhile, and minds no depth."""
    script = 'rm -rf "$1" 2>/dev/null || { [ "$(id -u)" = 0 ] || chmod -R u+rwx "$1"; rm -rf "$1"; }'
    ended = capture(["/bin/sh", "-c", script, "sh", str(lock.with_suffix(""))], cwd="/", env={"PATH": os.defpath})
    if ended.code:
        raise UnavailableError(f"cannot remove {lock.with_suffix('')}: {ended.complaint}")
    lock.unlink(missing_ok=True)
