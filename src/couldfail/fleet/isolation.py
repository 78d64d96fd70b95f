"""Starts an examiner where it cannot read the worker's key or database credentials."""

import os
import pwd
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

import couldfail
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.secrets import mask, secrets_in
from couldfail.core.text import one_line
from couldfail.fleet.orders import ExaminerReply, Order, Probe
from couldfail.ledger.encoding import NOT_DECODABLE, to_json
from couldfail.sandbox import bubblewrap
from couldfail.sandbox.keeper import TIMED_OUT
from couldfail.sandbox.system_folders import mounts
from couldfail.workspace.process import capture

_START = "import sys; sys.path += sys.argv[3:]; import couldfail.fleet.examiner as e; e.main(*map(int, sys.argv[1:3]))"
_USUAL_VARIABLES = ("PATH", "LANG", "LC_ALL", "TZ", "GOROOT", "JAVA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "PYENV_VERSION")
_OTHER_WAYS = "name another account with --user, or say --no-sandbox if the judged code may read the worker's key"


class Isolation(Struct, frozen=True, kw_only=True):
    user: str | None = None
    unconfined: bool = False
    network: bool = False
    shared: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()
    """Names, or NAME=VALUE."""


class TimedOutError(UnavailableError):
    pass


class IsolatedExaminer:
    def __init__(self, isolation: Isolation, hidden: Sequence[Path]) -> None:
        self._isolation, self.account = isolation, _account(isolation.user)
        self._imports = list({str(Path(str(each.__file__)).parents[1]): None for each in (couldfail, msgspec)})
        self._variables = {name: os.environ[name] for name in _USUAL_VARIABLES if name in os.environ}
        self._variables |= dict(map(_variable, isolation.variables))
        self._program: str | None = None
        if isolation.user is None and not isolation.unconfined:
            self._program = bubblewrap.program()
            if not self._program:
                raise UsageError(f"bubblewrap (bwrap) is not installed: install it, {_OTHER_WAYS}")
            self._shown = mounts(isolation.shared, self._imports, hidden)

    @property
    def description(self) -> str:
        if self._program:
            return "bubblewrap" + (" with network" if self._isolation.network else "")
        return f"user {self.account.pw_name}" if self.account else "none"

    @property
    def has_network(self) -> bool:
        return self._isolation.network or not self._program

    @property
    def has_own_processes(self) -> bool:
        return bool(self._program)

    def require_sealed(self, folder: Path, secrets: Sequence[Path]) -> None:
        try:
            readable = self.ask(Probe([str(path) for path in secrets]), folder, None, 60).readable
        except UnavailableError as error:
            raise UsageError(
                f"the sandbox ({self.description}) does not work here: {error}. Mend that, {_OTHER_WAYS}"
            ) from error
        if readable and not self._isolation.unconfined:
            raise UsageError(f"the judged code could read {readable[0]}: close it to others, or move it")

    def ask(self, question: Order | Probe, folder: Path, mirror: Path | None, seconds: int) -> ExaminerReply:
        """`folder` is empty, and is all that the examiner may write to."""
        self._furnish(folder, mirror)
        env = self._variables | {"HOME": f"{folder}/home", "COULDFAIL_HOME": f"{folder}/state"}
        argv = [sys.executable, "-I", "-c", _START, str(seconds), str(os.getpid()), *self._imports]
        if self._program:
            lent, network = [mirror] if mirror else [], self._isolation.network
            argv = [
                self._program,
                *bubblewrap.apart_from_this_machine(self._shown, lent, folder, network=network),
                "--",
                *argv,
            ]
        user = (self.account.pw_uid, self.account.pw_gid) if self.account else None
        env["TMPDIR"] = "/var/tmp" if self._program else f"{folder}/tmp"
        ended = capture(argv, cwd=folder, env=env, stdin=to_json(question), timeout=seconds + 60, user=user)
        if ended.code == TIMED_OUT:
            raise TimedOutError(f"it took longer than the worker's limit of {seconds} s")
        if ended.code:
            why = ended.complaint or (f"signal {ended.code - 128}" if ended.code > 128 else f"exit {ended.code}")
            raise UnavailableError(f"the verifier crashed: {one_line(mask(why, secrets_in(env)), 400)}")
        try:
            return msgspec.json.decode(ended.stdout, type=ExaminerReply)
        except NOT_DECODABLE as error:
            raise UnavailableError(f"the verifier's answer cannot be read: {error}") from error

    def _furnish(self, folder: Path, mirror: Path | None) -> None:
        for name in ("home", "tmp"):
            (folder / name).mkdir()
        # The mirror is the worker's, and git distrusts what another user owns.
        (folder / "home/.gitconfig").write_text("[safe]\n\tdirectory = *\n" if mirror and self.account else "")
        if self.account:
            for path in (folder / "home", folder / "tmp", folder):
                os.chown(path, self.account.pw_uid, self.account.pw_gid)


def _account(user: str | None) -> pwd.struct_passwd | None:
    if user is None:
        return None
    try:
        account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, ValueError):
        raise UsageError(f"--user {user}: there is no such account") from None
    if account.pw_uid in (0, os.geteuid()):
        raise UsageError(f"--user {user} could read the worker's key: name an account that is used for nothing else")
    if os.geteuid():
        raise UsageError("--user needs a worker that runs as root; bubblewrap does not")
    return account


def _variable(given: str) -> tuple[str, str]:
    name, is_set, value = given.partition("=")
    if name.startswith(("COULDFAIL_", "PG")) and not is_set:
        raise UsageError(f"--env {name} would give the worker's own settings to the judged code")
    if not name or not (is_set or name in os.environ):
        raise UsageError(f"--env {name}: the worker has no such variable")
    return name, value if is_set else os.environ[name]
