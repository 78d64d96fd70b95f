"""A decision as it arrives from a form or a script."""

import threading
import time
from collections.abc import Callable, Mapping
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from couldfail.board.answering import Asked, answer
from couldfail.board.decisions import decide
from couldfail.board.views.items import Action
from couldfail.board.views.receipt_integrity import is_receipt_id
from couldfail.board.web.visit import ACTOR_COOKIE, Visit, degraded_header
from couldfail.core.errors import UnavailableError

_REPEAT_SECONDS = 5
_YEAR = 365 * 86_400


class DoubleClicks:
    """The second of two equal forms gets the first one's answer, which the browser has thrown away."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._under_way: dict[object, threading.Lock] = {}
        self._done: dict[object, tuple[float, Response]] = {}

    def once(self, form: object, act: Callable[[], Response]) -> Response:
        with self._lock:
            self._done = {key: done for key, done in self._done.items() if time.monotonic() < done[0]}
            turn = self._under_way.setdefault(form, threading.Lock())
        with turn:
            try:
                if done := self._done.get(form):
                    return done[1]
                response = act()
                with self._lock:
                    self._done[form] = time.monotonic() + _REPEAT_SECONDS, response
                return response
            finally:
                self._under_way.pop(form, None)


def decision(visit: Visit, fields: Mapping[str, str]) -> Response:
    result = _on_an_item(visit, fields) if fields.get("item") else _on_a_gate(visit, fields)
    if visit.is_api:
        return visit.answer("", result)
    receipt = fields.get("receipt", "")
    address = visit.link(f"/receipts/{receipt}" if is_receipt_id(receipt) else "/")
    response = RedirectResponse(address, 303, degraded_header(visit.troubles()))
    response.set_cookie(ACTOR_COOKIE, quote(fields["actor"], errors="replace"), _YEAR, httponly=True, samesite="strict")
    return response


def _on_a_gate(visit: Visit, fields: Mapping[str, str]) -> dict[str, object]:
    if fields.get("decision") not in (Action.APPROVE, Action.REJECT):
        raise HTTPException(400, "`decision` must be approve or reject, unless `item` names an item of the inbox.")
    with visit.looking() as look:
        checkout = look.checkout
    if checkout is None:
        raise UnavailableError("a decision needs the project's git checkout, which cannot be read")
    decided = decide(
        checkout.repository,
        fields.get("task", ""),
        approve=fields["decision"] == Action.APPROVE,
        actor=fields.get("actor", ""),
        reason=fields.get("reason", ""),
        seen=fields.get("seen") or None,
        tree=fields.get("tree") or None,
        despite_changes=fields.get("despite_changes") == "true",
    )
    return {"decided": decided}


def _on_an_item(visit: Visit, fields: Mapping[str, str]) -> dict[str, object]:
    if fields.get("decision") not in set(Action):
        raise HTTPException(400, f"`decision` must be one of {', '.join(Action)}.")
    asked = Asked(
        item=fields["item"],
        action=Action(fields["decision"]),
        actor=fields.get("actor", ""),
        note=fields.get("reason", ""),
        seen=fields.get("seen") or None,
        parts=fields["parts"].split() if "parts" in fields else None,
    )
    return {"answer": answer(visit.require_project(), asked)}
