"""A walk for readers that decide something: it raises at the first damage, where `chain.breaks` lists it all."""

from collections.abc import Callable, Iterator, Sequence

from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Found, Reading, Unreadable
from couldfail.ledger import chain
from couldfail.ledger.chain import Body, Head, Link, body_of
from couldfail.ledger.encoding import to_base64
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.storage import Storage


def sound_links(
    storage: Storage,
    read_head: Callable[[], Reading[Head]],
    trusted: Callable[[], Sequence[PublicKey]],
    needs_signature: Callable[[Link, int], bool],
    after: tuple[int, str],
    *,
    shared: bool,
) -> Iterator[Link]:
    """Those after the link of this number and hash. `needs_signature` is also given the head's number."""
    started = bool(storage.newest(1))
    reading = read_head()
    head = reading.value if isinstance(reading, Found) else None
    seq, digest = after

    def alarm(problem: str) -> UnavailableError:
        return UnavailableError(f"the ledger cannot be relied on: {problem}. Run `couldfail log --check`")

    if head is None and (started or isinstance(reading, Unreadable)):
        raise alarm("its signed head is missing or damaged, so entries may have been cut off")
    if head and not shared and head.signer not in (to_base64(key.raw) for key in trusted()):
        raise alarm("its head was signed by a key that is not this account's")
    signers: set[str] = set()
    if head and seq and head.seq == seq and head.hash != digest:
        raise alarm(f"entry {seq} is not the one that its signed head names")
    for link in storage.oldest_first(seq):
        if link.seq != seq + 1:
            raise alarm(f"entry {seq + 1} was removed")
        renamed = head is not None and head.seq == link.seq and head.hash != link.hash
        if renamed or link.previous != digest or link.hash != chain.hash_of(link):
            raise alarm(f"entry {link.seq} was edited, or follows one that was replaced")
        if "head_lost" in link.body and (body_of(link) or Body()).head_lost:
            raise alarm(f"its head was lost before entry {link.seq}, so entries may have been cut off")
        if needs_signature(link, head.seq if head else 0):
            signers = signers if shared or link.signer in signers else {to_base64(key.raw) for key in trusted()}
            if not (shared or link.signer in signers) or not chain.is_intact(link):
                raise alarm(f"entry {link.seq} was not signed by this account")
        yield link
        seq, digest = link.seq, link.hash
    if head and head.seq > seq:
        raise alarm(f"it was cut off after entry {seq}")
