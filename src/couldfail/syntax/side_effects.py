"""Which mutants could make code delete, write, spawn or send. Only a machine with no sandbox has to ask."""

import re
from collections.abc import Mapping, Sequence

from couldfail.core.readings import Found
from couldfail.syntax.functions import functions
from couldfail.syntax.mutants import Mutant
from couldfail.syntax.source import parse

_ACTS = re.compile(
    r"\b(?:rm(?:tree|dir|Sync|dirSync)?|unlink\w*|remove(?:dirs|_file|_dir\w*|Sync)|Remove(?:All)?|(?:os|fs|fse)\.remove"
    r"|[dD]elete\w*|drop\w*|truncate\w*|[rR]ename\w*|os\.replace|[mM]k(?:dir|temp)\w*|makedirs|[cC]h(?:mod|own)\w*"
    r"|[wW]rite\w*|appendFile\w*|createWriteStream|Create|OpenFile|copy(?:file|tree|File\w*|2)|touch|dump|to_csv|save"
    r"|[sS]pawn\w*|[eE]xec\w*|[fF]ork|system|[pP]open|kill\w*|commit|[sS]end\w*|[pP]ost|[pP]ut|patch|fetch|urlopen"
    r"|[rR]equest|[cC]onnect|Dial\w*|publish|upload\w*)\s*\("
    r"|\b(?:shutil|subprocess|child_process|execa|rimraf|requests|httpx|urllib|axios|smtplib|socket|boto3|reqwest"
    r"|exec|Command|File|OpenOptions|Files)(?:\.|::)\w|\bfs::(?!read|metadata)|\b(?:ProcessBuilder|File(?:Writer|OutputStream))\b"
    r"""|\bopen\s*\([^\n]*["'][rbt]*[wax+][bt+]*["']"""
)
_IMPORTS = re.compile(r"^\s*from (?:os|shutil|subprocess|requests|httpx|urllib\S*) import \(?([\w\s,]+?)\)?$", re.M)
_NAME = re.compile(r"[A-Za-z_$][\w$]*")
_ASSIGNED = re.compile(r"([A-Za-z_$][\w$]*)\s*(?::[^=]*)?=(?!=)")


def without_side_effects(mutants: Sequence[Mutant], sources: Mapping[str, str]) -> list[Mutant]:
    """Leaves out the functions that act, those that call them, and those whose answer they use. It errs that way."""
    bodies: dict[tuple[str, int, int], tuple[str, str]] = {}
    imported: dict[str, set[str]] = {}
    for path, text in sources.items():
        source, lines = parse(path, text), text.split("\n")
        imported[path] = {name for found in _IMPORTS.findall(text) for name in _NAME.findall(found)}
        for function in functions(source.value) if isinstance(source, Found) else ():
            bodies[path, function.start, function.end] = (
                function.name,
                "\n".join(lines[function.start - 1 : function.end]),
            )
    names = {place: set(_NAME.findall(body)) for place, (_, body) in bodies.items()}
    acting = {place for place, (_, body) in bodies.items() if _ACTS.search(body) or names[place] & imported[place[0]]}
    while callers := {
        p for known in [{bodies[q][0] for q in acting}] for p in names.keys() - acting if names[p] & known
    }:
        acting |= callers
    used = {name for place in acting for name in names[place]}

    def is_safe(mutant: Mutant) -> bool:
        around = [place for place in bodies if place[0] == mutant.path and place[1] <= mutant.line <= place[2]]
        if around:
            return not any(place in acting or bodies[place][0] in used for place in around)
        text = sources.get(mutant.path)
        return (
            text is not None
            and not _ACTS.search(text)
            and used.isdisjoint(_ASSIGNED.findall(text.split("\n")[mutant.line - 1]))
        )

    return list(filter(is_safe, mutants))
