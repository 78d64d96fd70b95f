"""Late results of sessions that have ended, which the next hook of any session in the worktree tells."""

from pathlib import Path

from msgspec.structs import replace

from couldfail.core.readings import Found
from couldfail.gate import idle
from couldfail.gate.client_process import is_alive
from couldfail.gate.messages import left_by_another
from couldfail.gate.new_session import KEPT_SECONDS
from couldfail.gate.session import LateResult, Session, load, save, sessions_in
from couldfail.workspace.locks import try_lock


def has_left(session: Session) -> bool:
    return session.ended or not is_alive(session.process)


def is_untold(session: Session) -> bool:
    """A subagent's work is judged with its parent's, so its own result is nobody's news."""
    return session.late is not None and not (session.late.passed_on or session.agent)


def wake_others(root: str) -> None:
    """Their next hook would else take the short way, which reads no session."""
    for other, session in sessions_in(root, within_seconds=KEPT_SECONDS):
        if not has_left(session):
            idle.wake(other)


def take_untold(root: str, stem: str, own: LateResult | None, work: str) -> list[str]:
    """`own` is what this session had to tell itself, perhaps from one whose work it took over."""
    told = []
    for other, session in sessions_in(root, within_seconds=KEPT_SECONDS):
        is_due = other != stem and is_untold(session) and (session.late == own or has_left(session))
        if is_due and (late := _marked_as_told(other)) and late != own:
            told.append(left_by_another(late, work))
    return told


def _marked_as_told(stem: str) -> LateResult | None:
    """The session keeps its result, since it may be resumed. One that is locked is in a hook, and tells it itself."""
    if (lock := try_lock(Path(f"{stem}.lock"))) is None:
        return None
    with lock:
        known = load(stem)
        if not (isinstance(known, Found) and is_untold(known.value) and (late := known.value.late)):
            return None
        save(stem, replace(known.value, late=replace(late, passed_on=True)))
        return late
