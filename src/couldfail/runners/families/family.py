"""What running and reverting tests needs to know about a group of languages that share runners."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_CRASH = re.compile(r"panic|([\w.$]+\.)?(?!Assertion|Comparison|MultipleFailures)\w*(Error|Exception)\b")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index")


def module_of(path: str) -> str:
    """The path by which a file is imported."""
    stem = posixpath.splitext(path)[0]
    folder, name = posixpath.split(stem)
    return folder if name in _STANDS_FOR_ITS_FOLDER and folder else stem


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str
    """As `core.roles.family_of` gives it."""
    manifests: tuple[str, ...] = ()
    """Files that make their folder a project."""
    programs: str | None = None
    """Matches a word of any command that runs its tests."""
    is_assertion: Callable[[str], object] = lambda message: not _CRASH.match(message)
    """Whether a failure's message is that of a test's own check."""
    product_asserts: bool = False
    """Whether the product's own assertions fail with such a message too."""
    compiled: bool = False
    """Whether a package is built whole before its tests run, so that a mutant may not build, and no file is silent."""
    tests_in_source: bool = False
    package_is_folder: bool = False
    """Whether files use their neighbours' names without importing them."""
    tests_share_setup: bool = False
    """Whether a new test file can change how its folder's other tests run."""
    package_file: str | None = None
    """Loaded with every module of its folder. Where there is one, test files also import each other."""
    titles_repeat: bool = False
    """Whether two tests of one file can have the same title."""
    imports_folders: bool = False
    """Whether an import names a folder, and brings in all of its files but the tests."""
    import_of: str | None = None
    """Matches an import of the file whose name is put for `{stem}`. Set where a file can be a script or a module."""
    imported_by: Callable[[str, str], Iterable[str]] | None = None
    """For a file's path and text, the ends of the paths of the modules that it may import."""
    maps_functions: bool = False
    """Whether its probe records the functions that each test ran, and not only the files."""
    has_built_packages: bool = False
    """Whether tests use installed packages and other packages' builds, which lie in the checkout."""
    noop_statement: str = ";"
    line_comment: str = "\n\n//"
    """Starts a comment at the end of a file, after the blank lines that its formatters want."""
    without_unused_imports: Callable[[str, str], str] = lambda text, old: text
    """For a file whose functions were put back, where an unused import does not compile."""
