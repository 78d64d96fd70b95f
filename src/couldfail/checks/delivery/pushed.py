"""The `git` check: nothing is uncommitted, and the remote itself has the commit."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.delivery.commit_on_remote import Arrival, anywhere, merged, on_branch
from couldfail.checks.delivery.destination import Destination, without_credentials
from couldfail.checks.delivery.remote import Remote
from couldfail.checks.delivery.uncommitted import in_words, uncommitted
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.delivery import GitSpec
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import one_line
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import OutOfBudgetError
from couldfail.workspace.trees import GITLINK

_LISTED = 20
_DIRECT = Control(Outcome.DIRECT, "the remote itself was asked")
_ITSELF = Control(
    Outcome.MISSED,
    "that remote is this repository itself, which has every commit",
    next="Push to a remote that is another repository.",
)


def check(check_id: str, spec: GitSpec, context: CheckContext) -> Evaluation:
    return _Delivery(spec, context).evaluate()


class _Delivery:
    def __init__(self, spec: GitSpec, context: CheckContext) -> None:
        self._spec, self._context = spec, context
        self._faults: list[tuple[str, str]] = []
        self._findings: list[Finding] = []
        self._gaps: list[Gap] = []
        self._evidence: dict[str, Any] = {"commit": context.commit}
        self._control = _DIRECT

    def evaluate(self) -> Evaluation:
        loose, seen = uncommitted(self._context), ""
        self._evidence["uncommitted"] = list(loose)[:_LISTED]
        if loose:
            self._faults.append((in_words(list(loose)), "Commit what belongs to the work, and push it."))
        try:
            seen = self._ask()
        except UnavailableError as error:
            self._gaps.append(Gap(Reason.UNAVAILABLE, str(error), "Make `git ls-remote` work here without a prompt."))
        except OutOfBudgetError:
            if not self._faults:
                raise
        for path, change in list(loose.items())[:_LISTED]:
            self._findings.append(Finding("uncommitted", Level.BLOCK, path, None, f"{change}, and not committed"))
        if self._faults:
            summaries, steps = zip(*self._faults, strict=True)
            summary = "; ".join([*summaries, *(gap.summary for gap in self._gaps)])
            observation = Observation(False, summary, " ".join(dict.fromkeys(steps)))
        else:
            observation = Observation(True if seen else None, f"committed, and {seen}", gaps=tuple(self._gaps))
        control = self._control if seen or self._faults else Control(Outcome.NOT_RUN)
        return Evaluation(observation, control, tuple(self._findings), self._evidence)

    def _ask(self) -> str:
        context = self._context
        destination = Destination(context.repository, self._spec, trusted=context.trusted)
        if context.commit is None or destination.remote is None:
            lacking = "remote" if context.commit else "commit"
            self._faults.append((f"never pushed: this repository has no {lacking}", f"Add a {lacking}, and push."))
            self._evidence["state"] = "never-pushed"
            return ""
        for remote in self._remotes(context.repository, destination, destination.remote):
            self._evidence |= {"remote": remote.name, "url": without_credentials(remote.url)}
            if remote.is_this_repository:
                self._control = _ITSELF
            arrival = self._arrival(remote, destination, context.commit)
            if not arrival.arrived:
                self._fault(arrival)
                break
        self._evidence |= {"state": arrival.state, "branch": arrival.branch, "remote_commit": arrival.tip}
        self._evidence |= {"ahead": len(arrival.unpushed), "behind": arrival.behind}
        self._evidence["unpushed"] = [one_line(line) for line in arrival.unpushed[:_LISTED]]
        self._submodules(context.repository, context.commit, "")
        return arrival.summary

    def _remotes(self, repository: Repository, destination: Destination, name: str) -> Iterator[Remote]:
        """One for each URL that a push goes to."""
        urls, usual = destination.push_urls(name), destination.fetch_url(name)
        for url in urls:
            shown = name if len(urls) == 1 else url
            yield Remote(repository, shown, name if url == usual else url, self._spec.timeout, self._context.deadline)

    def _arrival(self, remote: Remote, destination: Destination, commit: str) -> Arrival:
        spec = self._spec
        if spec.branch or destination.local_branch:
            arrival = on_branch(remote, commit, destination.branches, demanded=bool(spec.branch))
        else:
            arrival = anywhere(remote, commit)
        for name in destination.upstreams if arrival.state == "never-pushed" else ():
            upstream = Remote(remote.repository, name, name, spec.timeout, self._context.deadline)
            try:
                if not upstream.is_this_repository and (found := merged(upstream, commit)):
                    return found
            except UnavailableError as error:
                arrival = replace(arrival, summary=f"{arrival.summary}; {error}")
        return arrival

    def _fault(self, arrival: Arrival, submodule: str | None = None) -> None:
        if submodule:
            self._faults.append((f"submodule {submodule}: {arrival.summary}", f"Push the commits of {submodule}."))
        else:
            self._faults.append((arrival.summary, arrival.next))
        for line in arrival.unpushed[:_LISTED]:
            commit, _, subject = line.partition(" ")
            self._findings.append(
                Finding("unpushed", Level.BLOCK, submodule, None, one_line(f"{commit[:12]} {subject}"))
            )

    def _submodules(self, repository: Repository, commit: str, prefix: str) -> None:
        """A commit that points into a submodule's unpushed history cannot be checked out by anyone else."""
        if not repository.resolve(f"{commit}:.gitmodules"):
            return
        listing = "\0" + repository.line("ls-tree", "-r", "-z", commit)
        for pinned, path in re.findall(rf"\x00{GITLINK} commit (\w+)\t([^\0]*)", listing):
            if not (repository.root / path / ".git").exists():
                continue
            inner = Repository(repository.root / path)
            repository.adopt(inner)
            if not inner.resolve(f"{pinned}^{{commit}}") or not self._in_doubt(inner, pinned, prefix + path):
                continue
            destination = Destination(inner, GitSpec(), trusted=True)
            if destination.remote is None:
                self._fault(Arrival("never-pushed", "never pushed: it has no remote"), prefix + path)
                continue
            for remote in self._remotes(inner, destination, destination.remote):
                if remote.is_this_repository:
                    self._control = _ITSELF
                arrival = anywhere(remote, pinned, exactly=True)
                if not arrival.arrived:
                    self._fault(arrival, prefix + path)
            self._submodules(inner, pinned, f"{prefix}{path}/")

    def _in_doubt(self, inner: Repository, pinned: str, path: str) -> bool:
        """The remotes of submodules that the work left alone, at a commit that was fetched, are not asked."""
        context = self._context
        before, after = (context.repository.resolve(f"{tree.id}:{path}") for tree in (context.base, context.work))
        return before != after or bool(inner.line("rev-list", "-1", pinned, "--not", "--remotes", "--tags"))
