"""The steps, triggers and matrices in CI files, hooks, tox's environments and npm's scripts."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from couldfail.checks.packages.settings import at, leaves, listed, load, table
from couldfail.checks.routine.commands import Step, purpose_of, steps_in
from couldfail.syntax.shell import always_passes

CI = re.compile(
    r"\.(github|gitea|forgejo)/(workflows|actions)/.*\.ya?ml|\.(circleci|buildkite|gitlab/ci|woodpecker)/.*\.ya?ml"
    r"|\.?(gitlab-ci|travis|drone|woodpecker|cirrus|appveyor|azure-pipelines|bitbucket-pipelines)\.ya?ml"
)
HOOKS = re.compile(r"\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.husky/[\w-]+")

_TASK_RUNNERS = ("tox", "hatch", "poe", "pdm", "taskipy", "pixi")
_COMMAND_KEYS = ("run", "script", "command", "commands", "bash", "test_script", "before_script", "after_script")
_SETS_UP = re.compile(
    r"checkout|setup|cache|artifact|install|toolchain|login|harden|metadata|configure|/init$|/autobuild$"
)
_ALWAYS = re.compile(r"(always|success|! ?cancelled)\(\)|true|success\(\) \|\| failure\(\)")
_GATING_EVENTS = ("push", "pull_request", "merge_group", "schedule")
_PROSE = re.compile(r"docs?\b|\.(md|rst|txt|png)$|README|LICENSE|CHANGE|^\.github/|renovate", re.I)


def steps_of(path: str, text: str) -> list[Step]:
    name, blank = posixpath.basename(path), Step("", "", "")
    if path.startswith(".husky/") and HOOKS.fullmatch(path):
        return list(steps_in(text, blank._replace(place=name)))
    if CI.fullmatch(path) or HOOKS.fullmatch(path):
        return list(_steps(load(path, text), blank))
    scripts: dict[str, Any] = {}
    if name == "package.json":
        scripts = table(load(path, text), "scripts")
    elif name == "pyproject.toml":
        scripts = dict(_tasks({tool: at(load(path, text), "tool", tool) for tool in _TASK_RUNNERS}, ()))
    elif name in ("tox.ini", "setup.cfg"):
        commands = {section: str(at(keys, "commands") or "") for section, keys in load(path, text).items()}
        # Tox ignores the exit code after a dash.
        plain = {key: re.sub(r"\{[^{}]*\}|^[\w,!-]+: ", "", each, flags=re.M) for key, each in commands.items()}
        scripts = {key: re.sub(r"^- *(\w.*)", r"\1 || true", each, flags=re.M) for key, each in plain.items()}
    found = (step for key, script in scripts.items() for step in steps_in(str(script), blank._replace(place=key)))
    return [step for step in found if step.checks]


def _tasks(node: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _tasks(value, (*keys, key))
    elif {"commands", "scripts", "tasks"} & set(keys) and keys[-1] not in ("help", "description"):
        lines = (" ".join(word for word in listed(line) if isinstance(word, str)) for line in listed(node))
        yield ".".join(keys), re.sub(r"\{[^{}]*\}", "", "\n".join(lines))


def _steps(node: Any, within: Step) -> Iterator[Step]:
    if isinstance(node, list):
        for each in node:
            yield from _steps(each, within)
    if not isinstance(node, dict):
        return
    within = _under(node, within)
    if isinstance(action := node.get("uses"), str) and not _SETS_UP.search(name := action.partition("@")[0]):
        yield within._replace(text=name, purpose=purpose_of(name) or name)
    if isinstance(hook := node.get("id"), str) and "hooks" in within.place:
        text = " ".join(map(str, [node.get("entry", hook), *listed(node.get("args"))]))
        off = "is disabled" if always_passes(text) else within.off
        yield within._replace(text=text.strip() or hook, purpose=purpose_of(hook) or hook, label=hook, off=off)
    for key, value in node.items():
        if key in _COMMAND_KEYS and all(isinstance(line, str) for line in listed(value)):
            yield from steps_in("\n".join(listed(value)), within)
        elif key not in ("with", "env", "strategy", "on", "services", "defaults"):
            names_job = key == "hooks" or (not within.place and key not in ("jobs", "repos", "runs", "steps", "stages"))
            yield from _steps(value, within._replace(place=key) if names_job else within)


def _under(node: dict[str, Any], within: Step) -> Step:
    """What a job or a step says of itself holds for all that it runs."""
    condition = re.sub(r"^\$\{\{|\}\}$", "", str(node.get("if", node.get("condition", ""))).strip()).strip()
    soft = [
        str(node.get(key, "false")).lower()
        for key in ("continue-on-error", "allow_failure", "continueOnError", "soft_fail")
    ]
    off, conditions = within.off, [*within.conditions]
    if any(re.fullmatch(r"(\$\{\{ *)?(true|yes)( *\}\})?", each) for each in soft):
        off = "is allowed to fail"
    elif (
        re.match(r"(false|0)\b(?!.*\|\|)|.*&& *false$", condition)
        or node.get("when") in ("manual", "never")
        or node.get("stages") == ["manual"]
        or node.get("enabled") == "false"
        or node.get("skip") == "true"
    ):
        off = "is disabled"
    elif condition and not _ALWAYS.fullmatch(condition):
        conditions.append(condition)
    return within._replace(off=off, conditions=tuple(conditions), label=str(node.get("name", within.label)))


def narrowed(path: str, old_text: str, new_text: str) -> Iterator[tuple[str, str]]:
    """How a workflow now runs less often or on less, and a word of the place."""
    old, new = load(path, old_text), load(path, new_text)
    if posixpath.basename(path) == "tox.ini":
        names = [" ".join(str(at(side, "tox", key) or "") for key in ("envlist", "env_list")) for side in (old, new)]
        lost = [name for name in re.findall(r"[a-z][a-z-]+\b", names[0]) if name not in names[1] and purpose_of(name)]
        yield from ((f"`{name}` was taken out of tox's list of environments", "env") for name in lost)
        return
    before, after = _events(old), _events(new)
    checks = {step.place for step in steps_of(path, old_text) if step.checks}
    for event in (
        each for each in _GATING_EVENTS if each in before and "workflow_call" not in after.keys() - before.keys()
    ):
        if event not in after:
            yield f"the trigger `{event}` was removed", "on:"
        elif checks and not (event == "push" and after.get("pull_request") == {}):
            yield from (
                (f"the trigger `{event}` {how}", event) for how in _filtered(before[event], after[event], event)
            )
    jobs = table(new, "jobs")
    for name, job in table(old, "jobs").items():
        if name not in jobs:
            continue
        # Among checks, the order only saves time.
        for needed in listed(at(job, "needs")) if name not in checks else ():
            if str(needed) in jobs and needed not in _awaited(jobs, name):
                yield f"the job `{name}` no longer waits for `{needed}`", f"{name}:"
        for value in _dropped(table(job, "strategy", "matrix"), at(jobs[name], "strategy", "matrix")) if checks else ():
            yield f"the job `{name}` no longer runs on `{value}`", f"{name}:"


def _awaited(jobs: dict[str, Any], name: str) -> list[str]:
    found = [name]
    for job in found:
        found += [str(each) for each in listed(at(jobs, job, "needs")) if str(each) not in found]
    return found


def _events(workflow: Any) -> dict[str, dict[str, Any]]:
    given = at(workflow, "on")
    events = given if isinstance(given, dict) else dict.fromkeys(map(str, listed(given)))
    return {name.removesuffix("_target"): table(filters) for name, filters in events.items()}


def _filtered(old: dict[str, Any], new: dict[str, Any], event: str) -> Iterator[str]:
    for key in ("paths", "branches", "types", "paths-ignore", "branches-ignore"):
        before, after = ({str(each) for each in listed(side.get(key))} for side in (old, new))
        if key.endswith("ignore"):
            if skipped := sorted(each for each in after - before if not _PROSE.search(each)):
                yield f"now skips `{skipped[0]}`"
        elif after and (after < before or not (before or after & {"main", "master", "**", "*", "synchronize"})):
            yield f"is now limited to the {key} `{', '.join(sorted(after)[:3])}`"


def _dropped(old: dict[str, Any], new: Any) -> Iterator[str]:
    """Systems, databases and the like, and the newest version. Old versions may go."""
    if isinstance(new, str):
        return
    kept = [value.lower() for keys, values in leaves(new).items() if "exclude" not in keys for value in values]
    for axis, values in old.items():
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            continue
        for value in values:
            word = re.match(r"[a-z]{3,}", value.lower())
            if word and word[0] not in ("true", "false", "latest", "lts") and not any(word[0] in each for each in kept):
                yield value
        now = [str(each) for each in listed(at(new, axis))]
        if now and set(now) < set(values) and _newest(now) < _newest(values):
            yield max(values, key=lambda value: _newest([value]))


def _newest(values: list[str]) -> list[int]:
    versions = (value for value in values if re.fullmatch(r"\d{1,4}(\.\d{1,4})*(\.x)?", value))
    return max((list(map(int, re.findall(r"\d+", value))) for value in versions), default=[])
