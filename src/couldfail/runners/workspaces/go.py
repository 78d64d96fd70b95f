"""Go's modules."""

import posixpath
import re
from collections.abc import Collection, Iterator

from couldfail.runners.runner import Project
from couldfail.runners.workspaces.package import Package

MANIFESTS: tuple[str, ...] = ("go.mod",)
IMPORT = re.compile(r'^(?:import)?[ \t(]*(?:[\w.]+ )?"([^"\s]+)"', re.M)


def packages(project: Project, folders: Collection[str]) -> Iterator[Package]:
    for folder in folders:
        module = re.findall(r'^module\s+"?([^\s"]+)', project.text(posixpath.join(folder, "go.mod")), re.M)
        yield Package(folder, "go", imported_as=tuple(module))


def members(project: Project) -> list[str]:
    """The folders of `go.work`."""
    text = re.sub(r"//.*", "", project.text("go.work"))
    uses = " ".join(block or line for block, line in re.findall(r"^\s*use\s*(?:\(([^)]*)\)|(.+))", text, re.M))
    folders = [posixpath.normpath(word.strip('"')) for word in re.findall(r'"[^"]*"|\S+', uses)]
    return [folder for folder in folders if not folder.startswith(("..", "/"))]


def runs_member(outer: Project, member: Project, runner: str) -> bool:
    """`./...` stops at the edge of a module. One that `go.work` leaves out cannot be built where it lies."""
    return outer.has("go.work")
