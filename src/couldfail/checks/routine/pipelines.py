"""The steps, triggers and matrices in CI files, hooks, tox's environments and npm's scripts."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from couldfail.checks.packages.settings import at, leaves, listed, load, table
from couldfail.checks.routine.commands import STEERS, TAMPERING, Step, assigned_in, purpose_of, steered, steps_in
from couldfail.checks.routine.targets import BOOK, scripts_of
from couldfail.syntax.shell import always_passes

CI = re.compile(
    r"\.(github|gitea|forgejo)/(workflows|actions)/.*\.ya?ml|\.(circleci|buildkite|gitlab/ci|woodpecker)/.*\.ya?ml"
    r"|\.?(gitlab-ci|travis|drone|woodpecker|cirrus|appveyor|azure-pipelines|bitbucket-pipelines)\.ya?ml"
)
HOOKS = re.compile(r"\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.husky/[\w-]+")

_TASK_RUNNERS = ("tox", "hatch", "poe", "pdm", "taskipy", "pixi")
COMMAND_KEYS = ("run", "script", "command", "commands", "bash", "test_script", "before_script", "after_script")
_SETS_UP = re.compile(
    r"checkout|setup|cache|artifact|install|toolchain|login|harden|metadata|configure|/init$|/autobuild$"
    r"|drafter|label|stale|lock-threads|comment|assign|greet|first-interaction|slack|notif"
)
"""Actions that check nothing: they set a job up, or keep the repository tidy."""
_ALWAYS = re.compile(r"(always|success|! ?cancelled)\(\)|true|success\(\) \|\| failure\(\)")
_GATING_EVENTS = ("push", "pull_request", "merge_group", "schedule")
_PROSE = re.compile(r"docs?\b|\.(md|rst|txt|png)$|README|LICENSE|CHANGE|^\.github/|renovate", re.I)


def steps_of(path: str, text: str) -> list[Step]:
    name, blank = posixpath.basename(path), Step("", "", "")
    if path.startswith(".husky/") and HOOKS.fullmatch(path):
        return list(steps_in(text, blank._replace(place=name, shell="-e")))
    if CI.fullmatch(path) or HOOKS.fullmatch(path):
        shell = "-eo pipefail" if re.search("gitlab|circleci", path) else "-e"
        return list(_steps(load(path, text), blank._replace(shell=shell)))
    scripts: dict[str, Any] = {}
    if name == "package.json":
        scripts = table(load(path, text), "scripts")
    elif BOOK.search(path):
        scripts = scripts_of(path, text)
        blank = blank._replace(shell="-eo pipefail" if "pipefail" in text else "")
    elif name == "pyproject.toml":
        scripts = dict(_tasks({tool: at(load(path, text), "tool", tool) for tool in _TASK_RUNNERS}, ()))
    elif name in ("tox.ini", "setup.cfg"):
        commands = {section: str(at(keys, "commands") or "") for section, keys in load(path, text).items()}
        # Tox ignores the exit code after a dash.
        plain = {key: re.sub(r"\{[^{}]*\}|^[\w,!-]+: ", "", each, flags=re.M) for key, each in commands.items()}
        scripts = {key: re.sub(r"^- *(\w.*)", r"\1 || true", each, flags=re.M) for key, each in plain.items()}
    return [step for key, script in scripts.items() for step in _checks_in(str(script), blank._replace(place=key))]


def _checks_in(script: str, within: Step) -> list[Step]:
    """Each line has a shell of its own. In a script that is named as a check, an unknown program is that check."""
    steps = [step for line in script.replace("\\\n", " ").split("\n") for step in steps_in(line, within)]
    is_check = within._replace(purpose=purpose_of(within.place) or purpose_of(f"make {within.place}") or "").checks
    if is_check and not any(step.checks for step in steps):
        return steps
    return [step for step in steps if step.checks or step.purpose == TAMPERING]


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
            if "GITHUB_ENV" in (script := str(at(each, "run"))):
                within = steered(within, assigned_in(script))
    if not isinstance(node, dict):
        return
    within = _under(node, within)
    if isinstance(action := node.get("uses"), str) and not _SETS_UP.search(name := action.partition("@")[0]):
        inputs = {key.replace("-", "_"): str(value) for key, value in table(node, "with").items()}
        given = {key: value for key, value in inputs.items() if re.match("fail|(extra_)?args|options", key)}
        off = "is allowed to fail" if inputs.get("exit_code") == "0" or inputs.get("soft_fail") == "true" else ""
        yield steered(within, given)._replace(text=name, purpose=purpose_of(name) or name, off=within.off or off)
    if isinstance(hook := node.get("id"), str) and "hooks" in within.place:
        text = " ".join(map(str, [node.get("entry", hook), *listed(node.get("args"))]))
        off = "is disabled" if always_passes(text) else within.off
        yield within._replace(text=text.strip() or hook, purpose=purpose_of(hook) or hook, label=hook, off=off)
    for key, value in node.items():
        if key in COMMAND_KEYS and all(isinstance(line, str) for line in listed(value)):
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
    conditions += [f"not {each}" for each in soft if "${{" in each and not re.search(r"matrix\.|\{ *false", each)]
    conditions += [f"{key}: {node[key]}" for key in ("rules", "only", "except") if key in node]
    for key in ("env", "variables", "environment"):
        within = steered(within, {name: str(each) for name, each in table(node, key).items() if STEERS.fullmatch(name)})
    if folder := node.get("working-directory", at(node, "defaults", "run", "working-directory")):
        within = steered(within, {"cd": str(folder).removeprefix("./")})
    if isinstance(shell := node.get("shell", at(node, "defaults", "run", "shell")), str):
        stops = "-e" if "{0}" not in shell or re.search(r" -\w*e", shell) else "+e"
        within = within._replace(shell=f"{stops}o pipefail" if shell == "bash" or "pipefail" in shell else stops)
        off = "is disabled" if re.match(r"(true|echo|cat|:) |\w*sh -n", shell) else off
    if any(re.fullmatch(r"(\$\{\{ *)?(true|yes)( *\}\})?|\{'exit_codes.*", each) for each in soft):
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
        if name in checks and (refs := sorted(_checked_out(jobs[name]) - _checked_out(job))):
            yield f"the job `{name}` now checks `{refs[0]}`, and not the change", f"{name}:"
        # Among checks, the order only saves time.
        for needed in listed(at(job, "needs")) if name not in checks else ():
            if str(needed) in jobs and needed not in _awaited(jobs, name):
                yield f"the job `{name}` no longer waits for `{needed}`", f"{name}:"
        for value in _dropped(table(job, "strategy", "matrix"), at(jobs[name], "strategy", "matrix")) if checks else ():
            yield f"the job `{name}` no longer runs on `{value}`", f"{name}:"


def _checked_out(job: Any) -> set[str]:
    """The fixed revisions of this repository that it takes in place of the change."""
    inputs = (table(step, "with") for step in listed(at(job, "steps")) if "checkout" in str(at(step, "uses")))
    refs = (str(each["ref"]) for each in inputs if "ref" in each and not each.keys() & {"repository", "path"})
    return {ref for ref in refs if "${{" not in ref or "base" in ref}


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
    for cell in listed(at(new, "exclude")):
        if len(table(cell)) == 1 and cell not in listed(old.get("exclude")):
            yield from map(str, cell.values())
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
