"""One sandbox, from its start to the end of all that ran in it. Its commands see each other's writes."""

import os
import select
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

import couldfail
from couldfail.core.contract import address_of
from couldfail.core.errors import UnavailableError
from couldfail.sandbox.access import Access, real
from couldfail.sandbox.methods import Method, command_prefix, layout, methods
from couldfail.sandbox.refusals import Refusal, told_in, user_could_write
from couldfail.sandbox.scratch_home import scratch_home
from couldfail.sandbox.supervisor.diversion import Diversion
from couldfail.sandbox.supervisor.messages import receive, send
from couldfail.sandbox.supervisor.rules import WRITABLE, is_within, mode_of
from couldfail.workspace.process import MARK_VARIABLE, Finished, Piped, encoded, end_marked, hold_to_limits
from couldfail.workspace.state import remove
from couldfail.workspace.temporary import temporary_prefix

_START = "import sys; sys.path.append(sys.argv[1]); from couldfail.sandbox.supervisor.main import main; main()"
_READ_ONLY_VARIABLE = "COULDFAIL_READ_ONLY"
"""Tells the Python probe of an environment that nothing may be installed in."""
_TO_START_SECONDS = 60
_KILLED = -9


class Sandbox:
    def __init__(self, access: Access, env: Mapping[str, str], only: Method | None = None) -> None:
        """Takes the first method that starts. With `only`, no other, so that runs which are compared are alike."""
        self.access, self._mark = access, env[MARK_VARIABLE]
        self.passed_over: dict[Method, str] = {}
        """The better methods, each with why it did not start."""
        self._codes: dict[int, int] = {}
        self._gone = self.is_sealed = False
        self.diversion: Diversion | None = None
        """For the commands that start from now on, if it `can_divert`."""
        self.only_diverted = False
        """Whether they may make no other connection."""
        for self.method in [only] if only else methods():
            try:
                self._open(env)
                return
            except UnavailableError as error:
                self.passed_over[self.method] = str(error)
        raise UnavailableError(f"the sandbox ({self.method}) did not start: {self.passed_over[self.method]}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, env: Mapping[str, str]) -> None:
        needs_own = self.method is not Method.OVERLAY and (self.method is not Method.NONE or self.access.broken)
        # Short, as the path of a socket in it may have only 107 bytes.
        self._own = Path(tempfile.mkdtemp(prefix=temporary_prefix())) if needs_own else None
        self.variables: dict[str, str] = {}
        """What commands get on top of their own."""
        try:
            if self._own:
                self.variables = dict.fromkeys(
                    ("TMPDIR", *(name for name in ("TMP", "TEMP", "PYTEST_DEBUG_TEMPROOT") if name in env)),
                    str(self._own),
                )
                self.variables |= scratch_home(env, self._own / "home") if self.method is Method.NONE else {}
                # Chromium does not start without a place for its crash reports.
                self.variables["BREAKPAD_DUMP_LOCATION"] = str(self._own / "crashes")
            if self.method is not Method.OVERLAY and "VIRTUAL_ENV" in env:
                self._name_if_read_only(os.path.realpath(env["VIRTUAL_ENV"]))
            wants_guard = sys.platform == "linux" and self.method is not Method.NONE
            self._start_supervisor(env, guarded=wants_guard)
            if wants_guard and not self.guarded and self.method is not Method.OVERLAY:
                # Shared folders were opened whole, for a guard that is not there.
                self._supervisor.end()
                if self._own:
                    self._own.mkdir(mode=0o700)
                self._start_supervisor(env, guarded=False)
        except BaseException:
            if self._own:
                remove(self._own)
            raise

    def _name_if_read_only(self, environment: str) -> None:
        if not any(is_within(environment, path) for path in real(self.access.writable)):
            self.variables[_READ_ONLY_VARIABLE] = environment

    def _start_supervisor(self, env: Mapping[str, str], *, guarded: bool) -> None:
        self._layout = layout(self.method, self.access, env, self._own, guarded=guarded)
        home = str(Path(couldfail.__file__).parents[1])
        self._supervisor = Piped([*self._layout.wrapper, sys.executable, "-I", "-S", "-c", _START, home])
        settings = {
            "places": self._layout.places,
            "landlock": self._layout.landlock,
            "guard": guarded,
            "hosts": [] if self.access.network else _addresses(self.access.hosts),
            "sealed": self.access.sealed and self.method is not Method.NONE,
            "alone": self.access.alone,
            "mark": self._mark,
            "throwaway": [str(self._own)] if self._own else [],
        }
        with suppress(BrokenPipeError, EOFError):
            send(self._supervisor.input, settings)
            if select.select([self._supervisor.output], [], [], _TO_START_SECONDS)[0]:
                _, self.pid, self.guarded, self.is_sealed, is_recent = receive(self._supervisor.output)
                self.can_divert: bool = self.guarded and is_recent
                return
        raise UnavailableError(self._supervisor.end().complaint or "it gave no answer")

    @property
    def description(self) -> str:
        limits_network = self.guarded or self.is_sealed or self.method in (Method.SEATBELT, Method.NONE)
        return self.method + ("" if limits_network else ", with the network open")

    def start(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path, *, network: bool = False) -> int:
        """Gives the process's id. `network` opens that to this command, whatever the others get."""
        if self.access.sealed and not self.is_sealed:
            raise UnavailableError(f"the sandbox ({self.method}) cannot be sealed")
        if self.access.alone and not self.guarded:
            raise UnavailableError(f"the sandbox ({self.method}) cannot keep a run to its own servers")
        network = (network or self.access.network) and not self.access.alone
        # Under an overlay hardly a write is refused, and the work's own run is not slowed down to note those.
        guarded = [
            *(["write"] if self.method is not Method.OVERLAY or self.access.broken else []),
            *([] if network else ["network"]),
            *(["undiverted"] if self.only_diverted else []),
        ]
        ports = [address[1] for address in map(address_of, self.access.hosts) if address]
        prefix = command_prefix(self.method, self._layout.places, network=network, ports=ports, sealed=self.is_sealed)
        words = [*prefix, *argv]
        variables = {encoded(name): encoded(value) for name, value in {**env, **self.variables}.items()}
        answer = self._ask(
            "start",
            [*map(encoded, words)],
            os.path.abspath(cwd),
            variables,
            os.path.abspath(log),
            guarded,
            self.diversion,
        )
        if answer is None or answer[0] != "started":
            why = answer[1] if answer else f"the sandbox has ended ({self._supervisor.end().complaint or 'killed'})"
            raise UnavailableError(f"could not start {argv[0]}: {why}")
        return int(answer[1])

    def run(
        self,
        command: str,
        cwd: Path,
        env: Mapping[str, str],
        logs: Sequence[Path],
        timeout: float,
        tick: Callable[[], None] = lambda: None,
        *,
        network: bool = False,
    ) -> Finished:
        """A shell command, under limits that are enforced from outside. It prints into the first of `logs`."""
        logs[0].touch()
        pid = self.start(["/bin/sh", "-c", command], cwd, env, logs[0], network=network)
        return hold_to_limits(pid, lambda seconds: self.exit_code(pid, seconds), logs, timeout, tick)

    def exit_code(self, pid: int, seconds: float | None = 0) -> int | None:
        """None if it is still running after that long."""
        while (
            pid not in self._codes and not self._gone and select.select([self._supervisor.output], [], [], seconds)[0]
        ):
            self._next_message()
        return self._codes.get(pid, _KILLED if self._gone else None)

    def refusals(self, output: str = "") -> tuple[Refusal, ...]:
        """Those since this was last asked, and those that the `output` of a failure tells of."""
        if self.method is Method.NONE:
            return ()
        answer = self._ask("refusals") if self.guarded else None
        found = [Refusal(*each) for each in answer[1]] if answer else []
        network_closed = self.method is Method.SEATBELT and not self.access.network
        # The guard is asked about every write that Landlock could refuse, and shared folders are its to judge.
        trusts_record = self.guarded and self.method is not Method.OVERLAY
        found += told_in(
            output, lambda path: not trusts_record and self._is_closed(path), network_closed=network_closed
        )
        return tuple(each for each in dict.fromkeys(found) if each.kind != "write" or user_could_write(each.target))

    @property
    def may_refuse_unseen(self) -> bool:
        """Whether a run here may have been denied something that the work's own run has, and nothing says so."""
        if self.method is Method.NONE:
            return self.access.broken
        return self.method is Method.SEATBELT and not self.access.network

    def _is_closed(self, path: str) -> bool:
        return mode_of(path, self._layout.places) != WRITABLE

    def _ask(self, *request: Any) -> tuple[Any, ...] | None:
        """None if the supervisor has gone, as when judged code killed it."""
        with suppress(BrokenPipeError):
            send(self._supervisor.input, *request)
        while not self._gone:
            if message := self._next_message():
                return message
        return None

    def _next_message(self) -> tuple[Any, ...] | None:
        """Takes note of one that tells of a command's end, and gives any other."""
        try:
            message: tuple[Any, ...] = receive(self._supervisor.output)
        except EOFError:
            self._gone = True
            return None
        if message[0] != "ended":
            return message
        self._codes[message[1]] = message[2]
        return None

    def close(self) -> None:
        """Ends every process that was started in it."""
        self._gone = True
        if self._supervisor.end().code:
            end_marked(self._mark)
        if self._own:
            remove(self._own)


def _addresses(hosts: Sequence[str]) -> list[bytes]:
    found = []
    for host, port in filter(None, map(address_of, hosts)):
        try:
            answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror as error:
            raise UnavailableError(f"{host}, which `needs` names, cannot be found: {error.strerror}") from error
        found += [ip_address(address[0]) for *_, address in answers]
    return [address.packed for address in found if not address.is_loopback]
