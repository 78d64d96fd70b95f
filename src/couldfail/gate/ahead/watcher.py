"""The process that works ahead in one worktree. It keeps runners warm and starts runs, until the session ends."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.engine.warm_service import address_of
from couldfail.gate import idle
from couldfail.gate.ahead.kept_runners import MAX_SUITES, KeptRunners
from couldfail.gate.ahead.schedule import State, Step, next_step
from couldfail.gate.ahead.start import file_of, start_module
from couldfail.gate.ahead.suites import unasked
from couldfail.gate.client_process import is_alive
from couldfail.gate.session import Session, locked, sessions_in
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, OutOfBudgetError, try_lock
from couldfail.workspace.process import end_detached, is_running
from couldfail.workspace.quick_fingerprint import fingerprint

_POLL_SECONDS = 0.5
_POLL_SHARE = 0.03
"""Of one core, in a checkout so large that looking at it takes long."""
_TO_END_SECONDS = 10
_SESSION_SECONDS = 86_400


class Watcher:
    def __init__(self, repository: Repository, runners: KeptRunners) -> None:
        self._repository, self._runners, self._root = repository, runners, str(repository.root)
        self._files, self._edited_at = fingerprint(self._root), 0.0
        self._begun: dict[Step, object] = {}
        """The base, or the base and the files, for which each step was last begun."""
        self._child: tuple[int, Step] | None = None
        self._warming: threading.Thread | None = None
        self.deadline = Deadline()

    def watch(self, address: str) -> None:
        try:
            # A new install of couldfail has another address.
            while self.deadline.remaining > 0 and address == address_of(self._repository):
                started = time.monotonic()
                if (step := self._step()) is Step.END:
                    return
                if step is Step.WAIT:
                    time.sleep(max(_POLL_SECONDS, (time.monotonic() - started) / _POLL_SHARE))
        finally:
            self.deadline.expire()
            self._end_child()

    def _session(self) -> tuple[str, Session] | None:
        sessions = sessions_in(self._root, within_seconds=_SESSION_SECONDS) if os.path.isdir(self._root) else ()
        return next(((stem, s) for stem, s in sessions if not (s.ended or s.agent) and is_alive(s.process)), None)

    def _step(self) -> Step:
        files = fingerprint(self._root)
        if (found := self._session()) is None:
            return Step.END
        stem, session = found
        try:
            hooked_at = os.path.getmtime(f"{stem}.idle")
        except FileNotFoundError:
            return Step.WAIT  # The session was cleared away just now.
        base, now = session.anchor.base, time.time()
        if files != self._files:
            self._files, self._edited_at = files, now
            if self._child and self._child[1] is Step.RUN_THE_WORK:
                self._end_child()
        if self._child and not is_running(self._child[0]):
            self._end_child()
        is_warming = bool(self._warming and self._warming.is_alive())
        state = State(
            idle_seconds=now - max(self._edited_at, hooked_at),
            quiet_seconds=0 if is_warming else now - self._edited_at,
            is_base_mapped=self._begun.get(Step.MAP_THE_BASE) == base,
            is_warm=self._begun.get(Step.WARM_UP) == (base, files),
            is_work_run=self._begun.get(Step.RUN_THE_WORK) == (base, files),
            is_running=self._child is not None,
            is_judging=bool(self._runners.askers or session.pending) or _is_held(stem),
        )
        step = next_step(state)
        self._begun[step] = base if step is Step.MAP_THE_BASE else (base, files)
        if step is Step.WARM_UP:
            self._warming = threading.Thread(target=self._warm_up, args=(base,), daemon=True)
            self._warming.start()
        elif step in (Step.MAP_THE_BASE, Step.RUN_THE_WORK):
            what = "base" if step is Step.MAP_THE_BASE else "work"
            self._child = start_module(self._repository, "runs", base, what, tied=True), step
        elif step is Step.END:
            with locked(stem, _TO_END_SECONDS):
                # The next prompt then takes the long way, which starts this process again.
                idle.mark(stem, None, working=idle.was_working(stem))
        return step

    def _warm_up(self, base: str) -> None:
        try:
            with unasked(self._repository, base, self.deadline, all_suites=not self._edited_at) as (context, suites):
                for suite in suites[:MAX_SUITES]:
                    while self._runners.askers and self.deadline.remaining > 0:
                        time.sleep(_POLL_SECONDS)
                    why_not = self._runners.warm_up(suite, context)
                    print(f"{suite.id} is {f'not warm: {why_not}' if why_not else 'warm'}", flush=True)
        except (UsageError, UnavailableError, OutOfBudgetError) as error:
            print(f"nothing was warmed: {error or 'the session has ended'}", flush=True)

    def _end_child(self) -> None:
        if self._child:
            end_detached(self._child[0], _TO_END_SECONDS)
            self._child = None


def _is_held(stem: str) -> bool:
    """Whether a hook of the session is at work."""
    if free := try_lock(Path(f"{stem}.lock")):
        free.close()
    return free is None


def _accept(listener: socket.socket, runners: KeptRunners) -> None:
    with suppress(OSError):  # It has been closed.
        while True:
            threading.Thread(target=runners.serve, args=(listener.accept()[0],), daemon=True).start()


def main(root: str) -> None:
    repository = Repository(Path(root))
    if (held := try_lock(file_of(repository, "lock"))) is None:
        return
    with held, closing(KeptRunners(repository)) as runners, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := address_of(repository))
        listener.listen()
        threading.Thread(target=_accept, args=(listener, runners), daemon=True).start()
        watcher = Watcher(repository, runners)
        signal.signal(signal.SIGTERM, lambda *_: watcher.deadline.expire())
        watcher.watch(address)


if __name__ == "__main__":
    main(sys.argv[1])
