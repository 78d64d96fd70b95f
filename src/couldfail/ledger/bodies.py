"""What a link's body holds."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from couldfail.core.verdict import Verdict
from couldfail.ledger.chain import Link
from couldfail.ledger.encoding import NOT_DECODABLE


class Body(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Every field is optional, since other kinds of entry have others."""

    summary: str = ""
    verdict: Verdict | None = None
    tree: str | None = None
    commit: str | None = None
    receipt_sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")] | None = None
    data: dict[str, str] = {}
    head_lost: bool = False
    """The writer found no sound head. Without this note, its new head would hide that."""


def body_of(link: Link) -> Body | None:
    try:
        return msgspec.json.decode(link.body, type=Body)
    except NOT_DECODABLE:
        return None
