"""`watch`: health needs an affirmative answer at every poll, and the first poll without one ends the watch."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.proofs import Watch
from couldfail.core.report import Evaluation
from couldfail.core.text import plural
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.ledger.times import utc
from couldfail.prove.context import ProofContext
from couldfail.prove.polls.answers import Poll, Reader
from couldfail.prove.polls.gaps import GapDetector
from couldfail.workspace.known_secrets import known_secrets

_LEAST_LAPSE = 2.0
_AGAIN = "Watch again, for the whole period."


@dataclass
class _Seen:
    """Of the same size after any number of polls."""

    healthy: int = 0
    since: float = 0
    until: float = 0
    last: Poll | None = None
    gap: Gap | None = None
    interrupted: bool = False


def prove(watch: Watch, context: ProofContext) -> dict[str, Evaluation]:
    seen = _Seen()
    try:
        with ExitStack() as held:
            _keep_polling(_source(watch, context, held), watch, context, seen)
    except KeyboardInterrupt:
        seen.interrupted = True
    except (UnavailableError, OSError, UsageError) as error:
        if isinstance(error, UsageError) and not seen.healthy:
            raise
        seen.last = Poll(None, f"the poll could not be made: {error}", "Repair that, then watch again.")
    return {"watch": _evaluation(seen, watch)}


def _source(watch: Watch, context: ProofContext, held: ExitStack) -> Callable[[], Poll]:
    reader = Reader(watch.expect, known_secrets(context.checkout_root, watch.env))
    if watch.url is not None:
        from couldfail.prove.polls import url

        address = url.completed(watch.url)
        context.proof = replace(watch, url=url.masked(address))
        reader = Reader(watch.expect, [*reader.secrets, *url.credentials_in(address)])
        return partial(url.poll_url, address, watch.timeout, reader)
    if watch.heartbeat is not None:
        from couldfail.prove.polls.heartbeat import Heartbeat
        from couldfail.prove.polls.heartbeat_history import Register

        path = Path(context.folder, watch.heartbeat)
        return Heartbeat(path, watch.timeout, Register(path, context), reader).poll
    if watch.run is None:
        raise UsageError("watch needs --run, --url or --heartbeat")
    from couldfail.prove.polls.command import poll_command
    from couldfail.prove.polls.executors import places

    return partial(
        poll_command, watch.run, watch, context, held.enter_context(places(context, watch.as_check(watch.run))), reader
    )


def _keep_polling(poll: Callable[[], Poll], watch: Watch, context: ProofContext, seen: _Seen) -> None:
    end, told = math.inf, -math.inf
    with GapDetector() as lapses:
        while True:
            started = time.monotonic()
            seen.last = poll()
            if not seen.last.healthy:
                return
            if seen.healthy and (lapse := lapses.longest()) > max(_LEAST_LAPSE, 2 * watch.every):
                asleep = f"the watcher itself was suspended for {lapse:.0f} s, and cannot vouch for that time"
                seen.gap = Gap(Reason.PARTIAL, asleep, "Watch again, from a process and a machine that stay awake.")
                return
            now = time.time()
            if not seen.healthy and watch.period is not None:
                end = time.monotonic() + watch.period
            seen.healthy, seen.since, seen.until = seen.healthy + 1, seen.since or now, now
            if started >= end or watch.period == 0:
                return
            if started - told > 60:
                if told == -math.inf and watch.period is None:
                    context.progress.warn(f"watching until interrupted: {seen.last.saw}")
                context.progress.step(f"watch: {plural(seen.healthy, 'poll')} answered since {utc(seen.since)}")
                told = started
            while (left := min(started + watch.every, end) - time.monotonic()) > 0:
                time.sleep(left)


def _evaluation(seen: _Seen, watch: Watch) -> Evaluation:
    last = seen.last
    polls = seen.healthy + (last is not None and (not last.healthy or seen.gap is not None))
    evidence = {
        "polls": polls,
        "healthy_polls": seen.healthy,
        "healthy_from": utc(seen.since) if seen.healthy else None,
        "healthy_until": utc(seen.until) if seen.healthy else None,
        "interrupted": seen.interrupted,
    }
    return Evaluation(
        _observation(seen, watch),
        Control(Outcome.DIRECT, "each poll reads the answer itself"),
        evidence=evidence | (last.evidence if last else {}),
        executed=last is not None and (last.healthy is not None or seen.healthy > 0),
    )


def _observation(seen: _Seen, watch: Watch) -> Observation:
    last = seen.last
    if last is None or (last.healthy and not seen.healthy):
        unanswered = Gap(Reason.INSUFFICIENT, "interrupted before the first answer", _AGAIN)
        return Observation(None, unanswered.summary, gaps=(unanswered,))
    lasted = seen.until - seen.since
    span = f"healthy from {utc(seen.since)} to {utc(seen.until)} ({plural(seen.healthy, 'poll')} in {lasted:.1f} s)"
    if not last.healthy:
        return Observation(last.healthy, f"{last.saw}; before that, {span}" if seen.healthy else last.saw, last.next)
    gaps = [last.doubt] if last.doubt else []
    if seen.gap:
        gaps.append(replace(seen.gap, summary=f"{seen.gap.summary}; before that, {span}"))
    if seen.interrupted and watch.period is not None:
        gaps.append(Gap(Reason.PARTIAL, f"interrupted before the {watch.period:g} s were over; {span}", _AGAIN))
    return Observation(True, f"{span}; at the last poll, {last.saw}", gaps=tuple(gaps))
