"""Ties a server's answers to the commit that is being judged."""

import re
from collections.abc import Callable, Sequence

from couldfail.checks.context import CheckContext
from couldfail.checks.http.expectations import MISSING, value_at
from couldfail.checks.http.page import Page
from couldfail.checks.http.visitor import Visit, Visitor
from couldfail.core.kinds.http import Build, Route
from couldfail.core.verdict import Gap, Reason

# `git describe` puts a g before the id.
_COMMIT_ID = re.compile(r"(?i)(?:(?<![a-z0-9])|(?<=-g))([0-9a-f]{7,64})(?![a-z0-9])(-dirty)?")
_IDS_LOOKED_UP = 200


def build_gap(
    source: Build,
    visits: Sequence[Visit],
    visitor: Visitor,
    context: CheckContext,
    label: Callable[[str], str],
    *,
    booted: bool,
) -> Gap | None:
    """None where the server runs this very work."""
    commit = context.commit
    if not commit:
        return Gap(Reason.STALE, "the work has no commit for a build to name", "Commit it, then verify again.")
    asked = [visitor.visit(Route(url=source.url))] if source.url else visits
    where = label(asked[0].url) if len(asked) == 1 else "the routes"
    pages = [visit.page for visit in asked if visit.page and (visit.passed or not source.url)]
    texts = [text for page in pages for text in _texts_in(page, source)]
    if not texts:
        part = source.header or source.json or source.select
        why = f"no {part} in the reply" if pages else asked[0].error.why if asked[0].error else asked[0].differences[0]
        summary = f"the build could not be read from {where}: {why}"
        return Gap(Reason.UNAVAILABLE, summary, "Make the server name its commit there, or correct `build`.")
    ids = {(found[1].lower(), bool(found[2])) for text in texts for found in _COMMIT_ID.finditer(text)}
    dirty = [is_dirty for named, is_dirty in ids if commit.startswith(named)]
    if not dirty:
        return _not_this_commit(source, texts, sorted({named for named, _ in ids}), visits, visitor, context, where)
    if booted:
        return None
    if context.tree != context.repository.line("rev-parse", f"{commit}^{{tree}}"):
        summary = f"the server runs {commit[:7]}, which lacks the uncommitted changes"
        return Gap(Reason.STALE, summary, "Commit and deploy them, then verify again.")
    if any(dirty):
        summary = f"the server runs {commit[:7]}-dirty, a build with changes that were never committed"
        return Gap(Reason.STALE, summary, "Deploy a clean build, then verify again.")
    return None


def _not_this_commit(
    source: Build,
    texts: Sequence[str],
    ids: Sequence[str],
    visits: Sequence[Visit],
    visitor: Visitor,
    context: CheckContext,
    where: str,
) -> Gap | None:
    short = (context.commit or "")[:7]
    step = f"Deploy {short}, or wait for its deployment, then verify again."
    is_pointed_at = source.url or source.header or source.json or source.select
    likely = [named for named in ids if len(named) == 40 or (is_pointed_at and not named.isdigit())]
    if other := next(iter(_commits_among(ids, context) or likely), None):
        return Gap(Reason.STALE, f"the server runs {other[:7]}, not this commit, {short}", step)
    # An error page names no commit, and that must not excuse the error.
    reason = Reason.STALE if all(visit.passed for visit in visits) else Reason.UNAVAILABLE
    came = f': it gives "{visitor.quote(texts[0], 60)}"' if is_pointed_at else ""
    step = f"{step} The server must name 7 or more characters of its commit."
    return Gap(reason, f"this commit, {short}, is not named by {where}{came}", step)


def _commits_among(ids: Sequence[str], context: CheckContext) -> list[str]:
    names = "".join(f"{named}\n" for named in ids[:_IDS_LOOKED_UP]).encode()
    lines = context.repository.line("cat-file", "--batch-check", stdin=names).splitlines()
    return [line.split()[0] for line in lines if line.split()[1] == "commit"]


def _texts_in(page: Page, source: Build) -> list[str]:
    if not (source.header or source.json or source.select):
        return [page.source, *page.headers.values()]
    texts = [node.html or "" for node in page.select(source.select)] if source.select else []
    if source.header and source.header in page.headers:
        texts.append(page.headers[source.header])
    if source.json and (value := value_at(page.json, source.json)) is not MISSING:
        texts.append(str(value))
    return texts
