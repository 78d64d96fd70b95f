"""`gates --drill`: gives each gate's command, in a scratch copy, an input that it has to reject."""

import ast
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from couldfail.checks.command.attempt import Runner
from couldfail.checks.context import CheckContext
from couldfail.core import controls
from couldfail.core.contract import as_tuple
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.pipeline import GateSpec
from couldfail.core.progress import Progress
from couldfail.core.secrets import mask
from couldfail.core.text import decode, one_line
from couldfail.core.verdict import Outcome
from couldfail.ledger.store import Ledger
from couldfail.pipeline.gates.drills import DRILL, Drill, DrillResult, command_digest, command_of
from couldfail.pipeline.gates.roles import gates_of
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.records import VERSION
from couldfail.pipeline.stages.stage_verdict import Meaning, plain_word
from couldfail.prove.guard import file_stamps, has_changed
from couldfail.prove.trials import TrialKind, classify, made_ready
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline
from couldfail.workspace.reading import MAX_NAMED_BYTES, read_limited
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.trees import Tree

_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".jsonl": lambda text: [json.loads(line) for line in text.split("\n") if line.strip()],
    ".toml": tomllib.loads,
    ".py": ast.parse,
}


def syntax_fault(name: str, data: bytes) -> str | None:
    try:
        _PARSERS.get(PurePath(name).suffix.lower(), str)(decode(data))
    except (ValueError, SyntaxError, RecursionError) as error:
        return one_line(str(error), 80)
    return None


def hollowed(name: str, data: bytes) -> bytes | None:
    """The same shape with nothing in it. None where no such twin is known, or it is no different."""
    suffix = PurePath(name).suffix.lower()
    if syntax_fault(name, data) or not data.strip():
        return None
    if suffix == ".json":
        value = json.loads(decode(data))
        return None if _emptied(value) == value else json.dumps(_emptied(value)).encode()
    return b"" if suffix in (".jsonl", ".toml", ".py", ".yaml", ".yml", ".md", ".txt") else None


def _emptied(value: Any) -> Any:
    return {key: _emptied(item) for key, item in value.items()} if isinstance(value, dict) else type(value)()


INPUT_VARIABLE = "COULDFAIL_INPUT"
_PLACEHOLDER = re.compile(r"""(["']?)(?<!\$)\{input\}\1""")
_PRINTED_VERDICT = re.compile(r'(?i:verdict)"?: *"?(\w+)|^([A-Z_]+)(?![\w=])(?!:? *0\b)')
_CRASH = re.compile(
    r"(?s)Traceback \(most recent call last\):(?!.*^AssertionError)|^(Syntax|Reference|Type|Indentation)Error: "
    r"|^panic: |panicked at |(?i:^usage: )",
    re.M,
)


class _Input(NamedTuple):
    label: str
    name: str = ""
    data: bytes | None = None
    """None for the copy as it is."""
    fault: str | None = None
    proves: bool = True
    """Whether its rejection shows that the gate looks at more than the shape."""


class _Answer(NamedTuple):
    accepted: bool | None
    why: str
    crashed: bool = False
    hung: bool = False

    @property
    def ending(self) -> Ending:
        if self.accepted is None:
            return Ending.HANG if self.hung else Ending.NOT_STARTED
        return Ending.PASSED if self.accepted else Ending.CRASH if self.crashed else Ending.ASSERTION


class _CannotDrillError(Exception):
    pass


def drill_gates(repository: Repository, ledger: Ledger, pipeline: Pipeline, progress: Progress) -> None:
    taken = snapshot(repository)
    work = Tree(repository, taken.content)
    environment = Environment(repository, taken.ignored, ())
    context = CheckContext(
        repository, repository.head, taken.tree, work, work, environment, Deadline(), progress, ledger.store_log
    )
    for gate in gates_of(pipeline):
        if (command := command_of(pipeline, gate)) is None:
            progress.warn(f"{gate} has no command to drill: give run and bad in [pipeline.gates.{gate}]")
            continue
        spec, check = command
        digest = command_digest(spec, check, repository.root)
        with context.scratch(gate, check) as scratch:
            runner = Runner(check, context, scratch)
            try:
                result, why = _drill(spec, runner, pipeline)
            except _CannotDrillError as error:
                result, why = DrillResult.NOT_RUN, str(error)
        log = runner.runs[-1]["log"] if runner.runs else None
        drill = Drill(version=VERSION, gate=gate, command=digest, result=result, why=mask(why), log=log)
        DRILL.write(ledger, drill, one_line(f"{gate}: {drill.why}"), tree=taken.tree, commit=repository.head)


def _drill(spec: GateSpec, runner: Runner, pipeline: Pipeline) -> tuple[DrillResult, str]:
    root = runner.context.repository.root
    good = [_file(root, path) for path in as_tuple(spec.good)]
    bad = list(_bad_inputs(spec, good, root))
    answers = []
    for each in bad:
        answers.append(answer := _ask(spec, runner, pipeline, each))
        outcome = decide(Ending.PASSED, Seen(answer.ending), controls.DRILL).outcome
        if outcome is Outcome.MISSED:
            return (
                DrillResult.MISSED,
                f"it accepts {each.label}" if answer.accepted else f"given {each.label}, it {answer.why}",
            )
        if outcome is Outcome.NOT_RUN:
            raise _CannotDrillError(f"given {each.label}, it {answer.why}")
    as_it_is = not good and bool(spec.fault or (spec.reads and not spec.bad))
    for each in [_Input("the work as it is")] if as_it_is else good:
        answer = _ask(spec, runner, pipeline, each)
        if answer.accepted is None or answer.crashed or (as_it_is and not answer.accepted):
            raise _CannotDrillError(f"given {each.label}, it {answer.why}")
        if not answer.accepted:
            return DrillResult.REJECTS_ALL, f"it rejects the good {each.label} too: it {answer.why}"
    told_apart = as_it_is or bool(good)
    if not told_apart and (crash := next((answer for answer in answers if answer.crashed), None)):
        raise _CannotDrillError(f"it crashes, and with no good input that cannot count as a rejection: it {crash.why}")
    if not all(each.proves for each in bad):
        raise _CannotDrillError(f"it rejects {bad[0].label}, which shows little: give it bad or good")
    rest = "and accepts the good" if told_apart else "though no good input shows that it can accept"
    return DrillResult.CAUGHT, f"it rejects {', '.join(each.label for each in bad)}, {rest}"


def _bad_inputs(spec: GateSpec, good: list[_Input], root: Path) -> Iterator[_Input]:
    if spec.fault:
        yield _Input("the work under its fault", fault=spec.fault)
    elif spec.bad:
        yield from (_file(root, path) for path in as_tuple(spec.bad))
    elif good or spec.reads:
        sound = good[0] if good else _file(root, str(spec.reads))
        if (data := hollowed(sound.name, sound.data or b"")) is None:
            raise _CannotDrillError(f"no bad input can be made from {sound.name}: give it bad")
        yield _Input(f"{sound.name} with its content taken out", sound.name, data)
    elif _PLACEHOLDER.search(str(spec.run)) or INPUT_VARIABLE in str(spec.run):
        yield _Input("an empty object", "input.json", b"{}\n", proves=False)
    else:
        raise _CannotDrillError("it has no known-bad input: give it bad, good, reads or fault")


def _file(root: Path, name: str) -> _Input:
    try:
        data = read_limited(root / name, MAX_NAMED_BYTES)
    except OSError as error:
        raise _CannotDrillError(f"its input {name} cannot be read: {error.strerror}") from error
    if fault := syntax_fault(name, data):
        raise _CannotDrillError(f"its input {name} does not parse, so any parser would reject it: {fault}")
    return _Input(name, name, data)


def _ask(spec: GateSpec, runner: Runner, pipeline: Pipeline, given: _Input) -> _Answer:
    scratch, command, env = runner.scratch, runner.spec.run, {}
    if failed := made_ready(runner, runner.context.work, f"given {given.label}", broken=bool(given.fault)):
        return _Answer(None, failed.why)
    if given.fault:
        before = file_stamps(scratch.root)
        if (ran := runner.shell(given.fault, "fault")).code:
            return _Answer(None, f"was not run, as its fault {runner.failure(ran).why}")
        if not has_changed(scratch.root, before, runner.context.work):
            return _Answer(None, "was not run, as its fault changed no file")
    if given.data is not None:
        # Good and bad come under one name, so that a gate cannot tell them by it.
        place = spec.reads or f"couldfail-input{Path(given.name).suffix}"
        scratch.put(place, given.data)
        env = {INPUT_VARIABLE: str(scratch.root / place)}
        command = f"exec <{shlex.quote(env[INPUT_VARIABLE])}; {command}"
    ran = runner.shell(_PLACEHOLDER.sub(f'"${INPUT_VARIABLE}"', command), "drill", env)
    made = classify(runner, ran, None)
    if made.hung:
        return _Answer(None, made.why, hung=True)
    if made.kind is TrialKind.NOT_STARTED or made.lacks or ran.code < 0 or ran.code in range(129, 160):
        return _Answer(None, made.why)

    def accepts_when_confined() -> bool:
        return bool(_ask(spec, runner, pipeline, _Input("the work, confined as under its fault")).accepted)

    if given.fault and (doubt := scratch.unsettled_doubt(accepts_when_confined)):
        return _Answer(None, f"needs {doubt.what}")
    if ran.code:
        return _Answer(False, made.why, crashed=_CRASH.search(ran.printed) is not None)
    return _printed(ran.output, runner.spec, pipeline)


def _printed(output: str, check: CommandSpec, pipeline: Pipeline) -> _Answer:
    """Many graders exit 0 whatever they decide, and print their verdict."""
    expected = (*map(re.escape, as_tuple(check.contains)), *as_tuple(check.matches))
    if not all(re.search(pattern, output, re.M) for pattern in expected):
        return _Answer(False, "does not print what its check expects")
    last = output.strip().rpartition("\n")[2]
    found = _PRINTED_VERDICT.search(last)
    meaning = pipeline.meaning(plain_word(found[1] or found[2])) if found else None
    if meaning is Meaning.ERRORED:
        return _Answer(None, f"prints {one_line(last, 80)}")
    return _Answer(meaning is not Meaning.REJECTED, f"prints {one_line(last, 80)}")
