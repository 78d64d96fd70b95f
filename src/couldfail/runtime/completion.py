"""The one way in which a model may say that it has finished. What it says is a claim, and changes no status."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from couldfail.runtime.plain import line, masked, plain, shown
from couldfail.runtime.record import RunRecord
from couldfail.runtime.rejections import Rejection, rejected
from couldfail.runtime.substance import TOKEN_MARK

_FIELDS = ("run", "status", "summary")
_STATUSES = ("done", "blocked")
_SUMMARY = "<one sentence>"
_KEPT_OF_A_REPLY = 4000
# Only an outright denial. To refuse every caveat would teach a model to leave its caveats out.
_DENIAL = (
    r"(?im)(?:^|[.!?] +|, but |however,? |unfortunately,? |sorry,? )"
    r"(?:(?:(?:I|we) +)?(?:(?:could|did|have|can) ?n[o'\u2019]t|can[' \u2019]t|failed to"
    r"|(?:was |were |am )?(?:unable|not able) to)"
    r" +(?:finish|complete)d?(?:ed)?(?: +(?:it|this|(?:the|this|your) \w+))?"
    r"|(?:the|this) (?:task|work|job) (?:is|was|remains) (?:still )?"
    r"(?:not (?:yet )?(?:done|complete|completed|finished)|incomplete|unfinished))"
    r"(?= *(?:[.!:]|$)| because| yet)"
)


class CompletionError(ValueError):
    """A reply holds no valid completion token. The message can be sent back to the model.

    `kind` is `missing`, `ambiguous`, `malformed` or `other-run`.
    """

    def __init__(self, why: str, kind: str = "malformed") -> None:
        super().__init__(why)
        self.kind = kind


@dataclass(frozen=True, slots=True)
class Completion:
    """What the model claims. It is true if the claim is `done`."""

    status: Literal["done", "blocked"]
    summary: str

    def __bool__(self) -> bool:
        return self.status == "done"


class CompletionToken:
    """A run's token, as `run.token` gives it."""

    def __init__(self, name: str, record: RunRecord) -> None:
        self._name, self._record = name, record

    @property
    def instructions(self) -> str:
        """The text for the prompt. Its example is not valid, so a reply that echoes it is refused."""
        example = json.dumps({"run": self._record.id, "status": "<done or blocked>", "summary": _SUMMARY})
        return (
            "When the task is finished, or you cannot go on, end your reply with this line, with the parts in angle "
            f"brackets filled in:\n{TOKEN_MARK} {example}\n"
            "Write it once, on a line of its own, with nothing after it. While work remains, leave it out."
        )

    def parse(self, reply: str) -> Completion:
        """Give the claim that ends `reply`, or raise `CompletionError`."""
        try:
            completion = parsed(reply, self._record.id)
        except CompletionError as error:
            self._record.claimed(None, str(error))
            rejected(self._rejection(reply, error), self._record.ledger)
            raise
        self._record.claimed(completion, None)
        return completion

    def _rejection(self, reply: object, error: CompletionError) -> Rejection:
        # A token comes last, so it is the end that is kept.
        whole = masked(reply[-10 * _KEPT_OF_A_REPLY :], 20 * _KEPT_OF_A_REPLY) if isinstance(reply, str) else None
        return Rejection(
            kind="completion",
            name=line(self._name, 100),
            check=None,
            run=self._record.id,
            inputs={"cut": whole is not None and len(whole) > _KEPT_OF_A_REPLY},
            reply=plain(reply) if whole is None else whole[-_KEPT_OF_A_REPLY:],
            outcome=error.kind,
            why=str(error),
        )


def parsed(reply: object, run: str) -> Completion:
    if not isinstance(reply, str):
        raise CompletionError(f"the reply is {type(reply).__name__}, not text", "missing")
    before, mark, rest = reply.removeprefix("\ufeff").partition(TOKEN_MARK)
    if not mark:
        raise CompletionError(f"the reply has no {TOKEN_MARK} line, and no other words count as one", "missing")
    if TOKEN_MARK in rest:
        raise CompletionError(f"the reply has {TOKEN_MARK} more than once", "ambiguous")
    if before[max(before.rfind("\n"), before.rfind("\r")) + 1 :].strip():
        raise CompletionError(f"{TOKEN_MARK} must start its line, and not be quoted or part of a sentence", "ambiguous")
    rest = rest.lstrip()
    try:
        fields, end = json.JSONDecoder(object_pairs_hook=_each_once).raw_decode(rest)
    except CompletionError:
        raise
    except (ValueError, RecursionError) as error:
        raise CompletionError(f"{TOKEN_MARK} is not followed by valid JSON: {line(str(error), 100)}") from error
    if not re.fullmatch(r"(```)?", rest[end:].strip()):
        raise CompletionError(f"the reply goes on after its token, with {shown(rest[end:].strip(), 60)}", "ambiguous")
    completion = _completion(fields, run)
    if completion and (denial := re.search(_DENIAL, f"{before[-2000:]}\n{completion.summary[:2000]}")):
        said = denial[0].strip(".!?, ")
        raise CompletionError(f'the token says "done", but the reply says {shown(said, 80)}', "ambiguous")
    return completion


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise CompletionError("the token has the same field twice", "ambiguous")
    return fields


def _completion(fields: object, run: str) -> Completion:
    if not isinstance(fields, dict):
        raise CompletionError(f"{TOKEN_MARK} must be followed by a JSON object")
    if missing := [name for name in _FIELDS if name not in fields]:
        raise CompletionError(f"the token lacks {' and '.join(missing)}")
    if unknown := [name for name in fields if name not in _FIELDS]:
        raise CompletionError(f"the token has fields that it must not have: {shown(unknown, 60)}")
    if fields["run"] != run:
        raise CompletionError(f"the token is for the run {shown(fields['run'], 40)}, not this one", "other-run")
    if fields["status"] not in _STATUSES:
        raise CompletionError(f'the token\'s status is {shown(fields["status"], 40)}, not "done" or "blocked"')
    summary = fields["summary"]
    if not isinstance(summary, str) or summary.strip("<>.… \t\r\n\xa0") in ("", _SUMMARY.strip("<>")):
        raise CompletionError("the token's summary must be a sentence that says what was done, or what is in the way")
    return Completion(fields["status"], summary.strip())
