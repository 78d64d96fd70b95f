"""Whether a command deploys the product, and whether a workflow now does so differently."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from couldfail.checks.packages.settings import SettingsError, at, listed, load
from couldfail.core.change import FileChange

_DEPLOYS = re.compile(
    r"deploy|rollout|\b(kubectl (?!version|get)|helm(file)? (upgrade|install|apply|sync|rollback|uninstall)|pulumi"
    r"|(terraform|tofu|terragrunt) .{0,80}(apply|destroy)|ansible-playbook|argocd|flyctl|heroku|vercel|netlify|kamal"
    r"|wrangler|railway up|aws (s3|ecs|eks|lambda|cloudformation|ssm)|gcloud (run|app|functions|compute)|az webapp"
    r"|docker (stack|service)|ssh |scp |rsync .{0,200}:)|(ssh|scp)-action",
    re.I,
)
_PUBLISHES = re.compile(r"\bdocs?\b|mkdocs|\bmike\b|pages|storybook|\bmvnw?\b|^\s*@?(echo|#)|\b(install|add) -", re.I)
_COMMANDS = ("uses", "run", "script", "command", "commands", "bash", "before_script", "after_script", "provider")
_AIMS = ("on", "if", "env", "environment", "variables", "strategy", "rules", "only", "except", "when", "branches")
"""What says when and where the steps under it act."""


def deploys(script: str) -> bool:
    """Publishing a package or its documentation is no deployment."""
    return any(_DEPLOYS.search(line) and not _PUBLISHES.search(line) for line in re.split(r"\n|&&|;", script))


def deploys_differently(change: FileChange) -> bool:
    """But for the versions of its actions."""
    name = posixpath.basename(change.path).lower()
    if re.search(r"deploy|^cd\.", name) and not re.search("docs|pages|site", name):
        old, new = (re.sub(r"@\S+|#.*|\s", "", text) for text in (change.old, change.new))
        return old != new
    try:
        before = sorted(_deployments(load(change.path, change.old), ""))
    except SettingsError:
        before = []  # It did not run.
    return not re.search("docs|pages", name) and before != sorted(_deployments(load(change.path, change.new), ""))


def _deployments(node: Any, aims: str, *, is_live: bool = False) -> Iterator[str]:
    if isinstance(node, list):
        for each in node:
            yield from _deployments(each, aims, is_live=is_live)
    elif isinstance(node, dict):
        aims += repr([(key, node[key]) for key in _AIMS if key in node] or "").strip("'")
        place = at(node, "environment", "name") or node.get("environment")
        is_live |= isinstance(place, str) and bool(re.match("prod|stag|live", place, re.I))
        lines = [line for key in _COMMANDS for line in listed(node.get(key)) if isinstance(line, str)]
        if deploys("\n".join(lines)) or (is_live and lines and "uses" not in node):
            step = {key: value for key, value in sorted(node.items()) if key != "name"}
            yield aims + repr(step | {"uses": str(node.get("uses")).partition("@")[0]})
        for each in node.values():
            yield from _deployments(each, aims, is_live=is_live)
