"""From a contract's text to a `Contract`, or to one line that names the mistake."""

import posixpath
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec

from couldfail.core.contract import (
    SCHEMA,
    AnySpec,
    BoardSpec,
    Contract,
    Needs,
    OutsideSpec,
    SuiteSpec,
    Waiver,
    address_of,
    as_tuple,
)
from couldfail.core.errors import UsageError
from couldfail.core.kinds.common import CheckSpec, RunSpec
from couldfail.core.kinds.http import Build, Route
from couldfail.core.kinds.pipeline import GateSpec, PipelineSpec
from couldfail.core.kinds.project import PROJECT
from couldfail.core.kinds.spellings import allow_spellings, respelled
from couldfail.core.limits import past_limit

MAX_CHARACTERS = 1_000_000
MAX_KEY_LEVELS = 1000

KINDS: dict[str, type[AnySpec]] = {
    str(model.__struct_config__.tag): model for model in get_args(AnySpec) if model is not OutsideSpec
}
_OUTSIDE_KIND = r"^[\w-]+\.[\w.-]+$"
_TYPE_WORDS = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}
_TYPE_WORDS |= {"array": "a list", "object": "a table"}
_ALWAYS_RUN = ("tests", "diff")
_SETTINGS = tuple(
    key for key in Contract.__struct_fields__ if key not in ("schema", "checks", "waive", "pipeline", "board")
)
_NESTED: dict[tuple[str, str], type[msgspec.Struct]] = {
    ("tests", "needs"): Needs,
    ("http", "routes"): Route,
    ("http", "build"): Build,
}
_Model = TypeVar("_Model", bound=msgspec.Struct)


def parse_contract(text: str, name: str) -> Contract:
    try:
        return _contract(_tables(text))
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from error


def nearest(word: str, valid: Iterable[str]) -> str:
    import difflib

    return difflib.get_close_matches(word.strip().lower(), list(valid), n=1, cutoff=0)[0]


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Contract)
    definitions = schema["$defs"]
    contract = definitions.pop("Contract")
    checks = contract["properties"]["checks"]
    del definitions[OutsideSpec.__name__]
    outside = {"type": "object", "properties": {"kind": {"type": "string", "pattern": _OUTSIDE_KIND}}}
    # `kind` may be left out only where the table's name gives it.
    own = {kind: {"$ref": f"#/$defs/{model.__name__}"} for kind, model in KINDS.items()}
    definitions["CheckOfAnyKind"] = {"required": ["kind"], "anyOf": [*own.values(), outside]}
    checks["additionalProperties"] = other = {"$ref": "#/$defs/CheckOfAnyKind"}
    checks["properties"] = {kind: ref if kind in _ALWAYS_RUN else {"anyOf": [ref, other]} for kind, ref in own.items()}
    for kind, model in KINDS.items():
        allow_spellings(kind, definitions[model.__name__]["properties"])
        definitions[model.__name__]["required"].remove("kind")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **contract, "$defs": definitions}


def _tables(text: str) -> dict[str, Any]:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    # Older releases of tomllib take quadratic time and memory over a key's parts.
    if any(piece.count(".") > MAX_KEY_LEVELS for piece in re.split("[\n,=]", text)):
        raise UsageError(past_limit("a dotted key", MAX_KEY_LEVELS, "levels"))
    try:
        tables = tomllib.loads(text)
        # A huge number in hexadecimal is read, but no message could show it.
        repr(tables)
    except tomllib.TOMLDecodeError as error:
        odd = re.search("[\u2018\u2019\u201c\u201d\u00a0]", text)
        hint = f"; it holds {odd[0]!r}, where TOML takes only straight quotes and plain spaces" if odd else ""
        raise UsageError(f"not valid TOML: {error}{hint}") from error
    except RecursionError as error:
        raise UsageError("nested too deeply") from error
    except ValueError as error:
        raise UsageError("not valid TOML: it holds a number of thousands of digits") from error
    return tables


def _contract(tables: dict[str, Any]) -> Contract:
    version = tables.get("schema", SCHEMA)
    if type(version) is not int or version != SCHEMA:
        raise UsageError(f"schema = {version!r} is not known: this couldfail reads schema = {SCHEMA}, unquoted")
    _known_keys(tables, Contract.__struct_fields__, "the top level")
    checks, waivers = tables.get("checks", {}), tables.get("waive", [])
    if not isinstance(checks, dict):
        raise UsageError("checks must be tables, such as [checks.tests]")
    if not isinstance(waivers, list):
        raise UsageError("each waiver is a [[waive]] table, with double brackets")
    settings = {key: value for key, value in tables.items() if key in _SETTINGS}
    contract = msgspec.structs.replace(
        _convert(settings, Contract, "the top level"),
        checks={check_id: _check(check_id, table) for check_id, table in checks.items()},
        waive=tuple(_convert(table, Waiver, f"[[waive]] number {n}") for n, table in enumerate(waivers, 1)),
        pipeline=_pipeline(tables["pipeline"]) if "pipeline" in tables else None,
        board=_board(tables["board"]) if "board" in tables else None,
    )
    for check_id, spec in contract.checks.items():
        if spec.stage and not (contract.pipeline and contract.pipeline.stage_named(spec.stage)):
            raise UsageError(f"[checks.{check_id}]: stage = {spec.stage!r} is not in the stages of [pipeline]")
    return contract


def _pipeline(table: object) -> PipelineSpec:
    gates = table.get("gates") if isinstance(table, dict) else None
    for name, gate in gates.items() if isinstance(gates, dict) else ():
        if mistake := _convert(gate, GateSpec, f"[pipeline.gates.{name}]").mistake():
            raise UsageError(f"[pipeline.gates.{name}]: {mistake}")
    spec = _convert(table, PipelineSpec, "[pipeline]")
    if mistake := spec.mistake():
        raise UsageError(f"[pipeline]: {mistake}")
    return spec


def _board(table: object) -> BoardSpec:
    spec = _convert(table, BoardSpec, "[board]")
    for path in as_tuple(spec.tasks):
        if "\0" in path or posixpath.normpath(path.replace("\\", "/")).split("/")[0] in ("", ".."):
            raise UsageError(f"[board]: tasks = {path!r} must be a relative path inside the repository")
    return spec


def _check(check_id: str, table: object) -> AnySpec:
    where = f"[checks.{check_id}]"
    if not isinstance(table, dict):
        raise UsageError(f"checks.{check_id} must be a table: write {where} and put its keys below")
    kind = table.get("kind", check_id)
    if "kind" in table and isinstance(kind, str) and re.match(_OUTSIDE_KIND, kind) and check_id not in _ALWAYS_RUN:
        common = {key: table[key] for key in CheckSpec.__struct_fields__ if key in table}
        options = {key: value for key, value in table.items() if key not in (*common, "kind")}
        return _convert(common | {"name": kind, "options": options}, OutsideSpec, where)
    if not isinstance(kind, str) or kind not in KINDS:
        hint = f'kind = "{nearest(str(kind), KINDS)}"'
        raise UsageError(f"{where}: unknown kind {kind!r}; the kinds are {', '.join(KINDS)}. Did you mean {hint}?")
    if check_id in _ALWAYS_RUN and kind != check_id:
        raise UsageError(f"{where}: this name is kept for a check of kind {check_id!r}")
    if kind == PROJECT and check_id != PROJECT:
        raise UsageError(f"{where}: there is one check of kind {PROJECT!r}, and it is [checks.{PROJECT}]")
    for key, value in table.items():
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict) and (model := _NESTED.get((kind, key))):
                _known_keys(inner, model.__struct_fields__, f"{key} of {where}")
    spec = _convert({key: value for key, value in respelled(kind, table).items() if key != "kind"}, KINDS[kind], where)
    if mistake := spec.mistake():
        raise UsageError(f"{where}: {mistake}")
    if isinstance(spec, RunSpec):
        spec = msgspec.structs.replace(spec, dir=_checked_place(spec, where))
    if isinstance(spec, SuiteSpec):
        _check_suite(spec, where)
    return spec


def _checked_place(spec: RunSpec, where: str) -> str:
    """Gives `dir` in its plain form."""
    folder = posixpath.normpath(spec.dir.replace("\\", "/"))
    if folder.startswith("/") or folder.split("/")[0] == "..":
        raise UsageError(f"{where}: dir = {spec.dir!r} must be a folder inside the repository")
    if any("\u00a0" in command for command in (getattr(spec, "run", None) or "", *as_tuple(spec.setup))):
        raise UsageError(f"{where}: a command holds a no-break space, which the shell does not take for a space")
    for name, value in spec.variables_set().items():
        if not name or "=" in name or "\0" in name + value:
            raise UsageError(f"{where}: env cannot set {name!r}")
    return "" if folder == "." else folder


def _check_suite(spec: SuiteSpec, where: str) -> None:
    folder = spec.dir or "."
    if spec.report and not spec.run:
        raise UsageError(f"{where}: report needs a run command that writes it")
    if spec.report and (spec.report.startswith("/") or posixpath.normpath(f"{folder}/{spec.report}").startswith("../")):
        raise UsageError(f"{where}: report = {spec.report!r} must be a relative path inside the repository")
    for port in spec.needed().ports:
        if address_of(port) is None:
            raise UsageError(f'{where}: needs has {port!r}, which is not a port such as 5432 or "db:5432"')


def _known_keys(table: Mapping[str, object], valid: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in valid and (key in _SETTINGS or key in ("gate", "hook", "hooks")):
            keys = key if key in _SETTINGS else ", ".join(_SETTINGS)
            raise UsageError(f"unknown key {key!r} in {where}; put {keys} at the top of the file, before any [table]")
        if key not in valid:
            raise UsageError(f"unknown key {key!r} in {where}; did you mean {nearest(key, valid)!r}?")


def _convert(table: object, model: type[_Model], where: str) -> _Model:
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table")
    _known_keys(
        table,
        (*model.__struct_fields__, *(("kind",) if model not in (Waiver, PipelineSpec, GateSpec, BoardSpec) else ())),
        where,
    )
    try:
        return msgspec.convert(table, model)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        key = key.rstrip("`")
        if key in ("off", "no_control", "reason"):
            problem = f'needs a reason in words, such as {key} = "the suite needs a GPU"'
        elif problem.startswith("Invalid enum value"):
            choices = get_args(get_type_hints(model)[key.partition("[")[0]])
            problem = f"must be {' or '.join(map(repr, choices))}"
            problem += "; for text that the output must hold, use contains" if key == "expect" else ""
        elif "matching regex" in problem:
            problem = "must not be empty"
        else:
            problem = problem.replace(" | null", "").replace("Object missing required field", "missing key")
            problem = re.sub(r"`([^`]*)`", lambda found: _in_words(found[1]), problem[0].lower() + problem[1:])
        raise UsageError(f"{where}: {f'{key}: ' if key else ''}{problem}") from error


def _in_words(types: str) -> str:
    return " or ".join(_TYPE_WORDS.get(name, repr(name)) for name in types.split(" | "))
