"""The hash chain, apart from any storage: how a link is made, and what is wrong with a run of them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from couldfail.core.verdict import Verdict
from couldfail.ledger.encoding import NOT_DECODABLE, from_base64, to_base64
from couldfail.ledger.keys import PublicKey, SigningKey

HEAD_VERSION = 1


class Link(Struct, frozen=True, kw_only=True):
    """One row. What differs between kinds of entry is in `body`, so a new kind changes neither table nor hash."""

    project: str
    seq: int
    time: str
    kind: str
    task: str | None
    cache_key: str | None
    body: str
    """JSON, hashed as the text that is stored."""
    previous: str
    signer: str = ""
    hash: str = ""
    signature: str = ""


class Body(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Every field is optional, since other kinds of entry have others."""

    summary: str = ""
    verdict: Verdict | None = None
    tree: str | None = None
    commit: str | None = None
    receipt_sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")] | None = None
    data: dict[str, str] = {}
    worktree: str | None = None
    branch: str | None = None
    commit_only: bool = False
    head_lost: bool = False
    """The writer found no sound head. Without this note, its new head would hide that."""


def body_of(link: Link) -> Body | None:
    try:
        return msgspec.json.decode(link.body, type=Body)
    except NOT_DECODABLE:
        return None


class Head(Struct, frozen=True):
    """The newest link, kept apart from the rest, because a chain cannot show that its own end was cut off."""

    version: int
    seq: int
    hash: str
    signer: str
    signature: str


def hash_of(link: Link) -> str:
    digest = hashlib.sha256()
    for field in astuple(link)[:-2]:
        data = str(field).encode()
        digest.update(b"-," if field is None else b"%d:%b," % (len(data), data))
    return digest.hexdigest()


def signed_link(draft: Link, key: SigningKey) -> Link:
    link = replace(draft, signer=signer_of(key))
    digest = hash_of(link)
    return replace(link, hash=digest, signature=to_base64(key.sign(_message("entry", link.seq, digest))))


def signed_head(seq: int, digest: str, key: SigningKey) -> Head:
    return Head(HEAD_VERSION, seq, digest, signer_of(key), to_base64(key.sign(_message("head", seq, digest))))


def signer_of(key: SigningKey) -> str:
    return to_base64(key.public.raw)


@cache
def key_id(signer: str) -> str:
    return _key(signer).id


def is_intact(item: Link | Head) -> bool:
    """Whether it is as its signer left it. That signer may be anyone."""
    if isinstance(item, Link) and item.hash != hash_of(item):
        return False
    message = _message("entry" if isinstance(item, Link) else "head", item.seq, item.hash)
    return _key(item.signer).signed(message, from_base64(item.signature))


def breaks(links: Iterable[Link], head: Head | None, trusted: Sequence[PublicKey] | None) -> Iterator[str]:
    """The head may lag behind the links, as it does after a crash between the two writes. None trusts any key."""
    seq, digest = 0, ""
    signers: Counter[str] = Counter()
    for link in links:
        if link.seq > seq + 1:
            yield f"{_entries(seq + 1, link.seq - 1)} removed"
        elif link.previous != digest:
            yield f"entry {link.seq} does not follow the one before it: entries were reordered or replaced"
        if not is_intact(link):
            yield f"entry {link.seq} was edited or moved"
        else:
            signers[link.signer] += 1
            if head and head.seq == link.seq and head.hash != link.hash:
                yield f"entry {link.seq} is not the one that the signed head names"
        seq, digest = link.seq, link.hash
    if head and head.seq > seq:
        yield f"{_entries(seq + 1, head.seq)} cut off the end"
    if trusted is None:
        return
    if head and _key(head.signer) not in trusted:
        yield f"the head is signed by a key that is not trusted, {_key(head.signer).id}"
    for signer, number in signers.items():
        if _key(signer) not in trusted:
            advice = "if it is a worker's or a colleague's, add it to keys/trusted.pub"
            yield f"a key that is not trusted, {_key(signer).id}, signed {number} of the entries: {advice}"


def _message(role: str, seq: int, digest: str) -> bytes:
    # The role keeps an entry's signature from serving as a head's.
    return f"couldfail ledger {role} v1 {seq} {digest}".encode()


def _key(signer: str) -> PublicKey:
    return PublicKey(from_base64(signer) or b"")


def _entries(first: int, last: int) -> str:
    return f"entry {first} was" if first == last else f"entries {first} to {last} were"
