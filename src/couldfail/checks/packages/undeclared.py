"""Product code that starts to import a package which its users will not have."""

from collections.abc import Iterator

from couldfail.checks.diff.product_code import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.checks.packages.ecosystem import Ecosystem, Import
from couldfail.checks.packages.product import Product
from couldfail.checks.packages.settings import SettingsError
from couldfail.checks.packages.table import ECOSYSTEMS
from couldfail.core.change import FileChange
from couldfail.core.limits import LimitError
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of

UNDECLARED = Rule(
    "undeclared-package",
    Level.NOTICE,
    "Product code imports a package that is not declared for production.",
    "Add it to the project's dependencies, or do without it.",
)
RULES = (UNDECLARED,)


def scan(diff: Diff) -> Iterator[Finding]:
    base, work, named = Product(diff.base), Product(diff.work), set()
    for change in diff.changes:
        for ecosystem in ECOSYSTEMS:
            for found in _gained(change, ecosystem):
                if found.name in named or not is_product(diff, change) or not work.ships(change.path):
                    continue
                try:
                    message = _fault(change.path, found.name, ecosystem, base, work)
                except (SettingsError, LimitError) as error:
                    message = f"imports `{found.name}`, and what is declared could not be read: {error}"
                if message:
                    named.add(found.name)
                    yield UNDECLARED.at(change.path, found.line, message)


def _gained(change: FileChange, ecosystem: Ecosystem) -> list[Import]:
    if change.role is not Role.SOURCE or family_of(change.path) != ecosystem.family:
        return []
    if not any(word in change.added_text() for word in ("import", "require", "from")):
        return []
    before = {each.name for each in ecosystem.imports(change.path, change.old)}
    return [each for each in ecosystem.imports(change.path, change.new) if not each.guarded and each.name not in before]


def _fault(path: str, name: str, ecosystem: Ecosystem, base: Product, work: Product) -> str | None:
    if all(ecosystem.declared(*manifest) is None for manifest in work.manifests(ecosystem, path).items()):
        return None
    declared = work.dependencies(ecosystem, path)
    providers = [each for each in declared if ecosystem.provides(each.name, name)]
    if any(each.production for each in providers) or ecosystem.is_supplied(work.files, path, name):
        return None
    if any(base.importers(ecosystem, name)):
        return None
    if providers:
        return f"imports `{name}`, which is declared only for development"
    # A package that arrives with the import, and that nothing imports by its own name, goes by another.
    arrived = {each.name for each in declared if each.production} - {
        each.name for each in base.dependencies(ecosystem, path)
    }
    if ecosystem.names_differ and any(not any(work.users(ecosystem, package)) for package in arrived):
        return None
    return f"imports `{name}`, which the project does not declare"
