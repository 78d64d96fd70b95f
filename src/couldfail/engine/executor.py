"""The one place where judged commands are run: in a sandbox, under limits, with their refusals sorted out."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from couldfail.core.progress import Progress
from couldfail.core.secrets import mask, secrets_in
from couldfail.core.text import strip_colours
from couldfail.sandbox.access import Access
from couldfail.sandbox.methods import Method
from couldfail.sandbox.refusals import Refusal, first_new, moved_across_mounts, named_by
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.locks import Deadline, OutOfBudgetError

_STORED_LOG_BYTES = 4 * 2**20
_ONLY_BASH = re.compile(r"\bset -\w*o pipefail|\[\[ |<<<|\s<\(|(^|[;&|]\s*)source ", re.M)


class Ran(Struct, frozen=True):
    code: int
    """Negative when a signal ended it."""
    output: str
    """Without colours. Not masked, so that it can be matched."""
    errors: str
    """Empty unless stderr was kept apart."""
    seconds: float
    stopped: str | None
    """Which limit ended it: `time` or `output`."""
    refusals: tuple[Refusal, ...] = ()
    refusal: Refusal | None = None
    """The one that may be why it failed."""

    @property
    def printed(self) -> str:
        return self.output + self.errors


@dataclass(kw_only=True)
class Executor:
    deadline: Deadline
    progress: Progress
    confinements: set[str]
    """Where it notes how its commands were confined, for the receipt."""
    env: dict[str, str] = field(default_factory=dict)
    """What commands get, from `begin` on."""
    method: Method | None = None
    harmless: set[str] = field(default_factory=set)
    """The likenesses of refusals that a passing command has met too."""
    doubts: list[Refusal] = field(default_factory=list)
    """Refusals beside failures on broken states. Those failures count only if the work passes despite them."""
    _all_broken: bool = False
    _temporary_beside_logs: bool = False
    _sandbox: Sandbox | None = None

    def begin(self, folder: Path, logs: Path, env: dict[str, str], access: Access) -> None:
        """Commands then run in `folder`, and share one sandbox until `end_processes`. `logs` must be writable there."""
        self.end_processes()
        self.folder, self._logs, self.env, self._access = folder, logs, env, access

    @property
    def sandbox(self) -> Sandbox:
        """It starts with the first command, since an overlay may not show what is written below it later."""
        if self._sandbox is None:
            self._sandbox = Sandbox(self._access, self.env, self.method)
            self.method = self._sandbox.method
            self.confinements.add(self._sandbox.description)
        return self._sandbox

    def run(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        apart: bool = False,
        is_setup: bool = False,
    ) -> Ran:
        """`apart` keeps stderr by itself. Set-up commands fetch what a state needs, so they always have the network."""
        ran = self.run_once(command, timeout, env, apart=apart, is_setup=is_setup)
        if self.moves_temporary_folder(ran):
            return self.run_once(command, timeout, env, apart=apart, is_setup=is_setup)
        return ran

    def run_once(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        apart: bool = False,
        is_setup: bool = False,
    ) -> Ran:
        logs, variables = [self.new_log() for _ in range(1 + apart)], self._variables(env)
        command = in_its_shell(self._adapted(command))
        whole = f"exec 2>>{shlex.quote(str(logs[1]))}; {command}" if apart else command

        def tick() -> None:
            self.deadline.check()
            self.progress.output(mask(_last_line(logs[0]), secrets_in(variables)))

        allowed = min(timeout, self.deadline.remaining)
        finished = self.sandbox.run(whole, self.folder, variables, logs, allowed, tick, network=is_setup)
        if finished.stopped == "time" and allowed < timeout:
            raise OutOfBudgetError
        output, errors = strip_colours(ends_of(logs[0])), strip_colours(ends_of(logs[1])) if apart else ""
        failure = output + errors if finished.code else None
        refusals = self.sandbox.refusals(failure or "")
        blamed = self._blamed(refusals, failure, is_setup=is_setup)
        return Ran(finished.code, output, errors, finished.seconds, finished.stopped, refusals, blamed)

    def start(self, command: str, log: Path) -> int:
        """For a server. Gives its shell's process id; it runs until `end_processes`."""
        return self.sandbox.start(["/bin/sh", "-c", self._adapted(command)], self.folder, self._variables(None), log)

    def _adapted(self, command: str) -> str:
        return command

    def _variables(self, added: Mapping[str, str] | None) -> dict[str, str]:
        variables = self.env | dict(added or {})
        if self._temporary_beside_logs:
            (self._logs / "tmp").mkdir(exist_ok=True)
            variables["TMPDIR"] = str(self._logs / "tmp")
        return variables

    def moves_temporary_folder(self, ran: Ran) -> bool:
        """Once, if this run failed on a rename out of /tmp. It is no default, as the path is too long for a socket."""
        moves = self.method is Method.OVERLAY and not self._temporary_beside_logs
        moves = moves and bool(ran.code) and moved_across_mounts(ran.printed)
        self._temporary_beside_logs |= moves
        return moves

    def refusal_behind(self, failure: str) -> Refusal | None:
        """For a server, which fails without ending."""
        return self._blamed(self.sandbox.refusals(failure), failure, is_setup=False)

    def _blamed(self, refusals: tuple[Refusal, ...], failure: str | None, *, is_setup: bool) -> Refusal | None:
        met = [*refusals, *([Refusal("unrecorded")] if self.sandbox.may_refuse_unseen and not is_setup else [])]
        if failure is None:
            self.harmless |= {refusal.likeness for refusal in met}
            return None
        if (named := named_by(failure, refusals)) or not self._access.broken:
            return named or first_new(met, self.harmless)
        self.doubts += met
        return None

    def unsettled_doubt(self, passes_on_work: Callable[[], bool]) -> Refusal | None:
        """A failure counts as a control only if the same command passes on the work under the same confinement."""
        doubts, self.doubts = self.doubts, []
        if not (doubt := first_new(doubts, self.harmless)):
            return None
        self._all_broken = True
        try:
            return first_new(doubts, self.harmless) if passes_on_work() else doubt
        finally:
            self._all_broken, self.doubts = False, []

    def new_log(self) -> Path:
        log = self._logs / f"output-{os.urandom(4).hex()}"
        log.touch()
        return log

    def end_processes(self) -> None:
        if self._sandbox:
            self._sandbox.close()
            self._sandbox = None


def in_its_shell(command: str) -> str:
    """Commands go to `sh`, which may lack what people type in bash."""
    bash = _ONLY_BASH.search(command) and shutil.which("bash")
    return shlex.join([bash, "-c", command]) if bash else command


def ends_of(log: Path) -> str:
    with log.open("rb") as file:
        data = file.read(_STORED_LOG_BYTES)
        size = file.seek(0, os.SEEK_END)
        if size > _STORED_LOG_BYTES:
            file.seek(size - _STORED_LOG_BYTES // 2)
            # At line ends, so that no secret is cut in two and escapes its mask.
            start, end = data[: _STORED_LOG_BYTES // 2].rpartition(b"\n")[0], file.read().partition(b"\n")[2]
            data = b"%s\n[%d bytes left out]\n%s" % (start, size - len(start) - len(end), end)
    return data.decode(errors="replace")


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 400))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
