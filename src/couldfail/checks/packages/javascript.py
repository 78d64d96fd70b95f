"""The packages of JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.checks.diff.rule import Files
from couldfail.checks.packages.ecosystem import Dependency, Ecosystem, Import, Lack, Locked
from couldfail.checks.packages.installed import Installed
from couldfail.checks.packages.settings import at, leaves, load, table
from couldfail.core.readings import Found
from couldfail.core.text import word_set
from couldfail.syntax.source import field_text, find_kinds, first_line, parse, parts

_GROUPS = ("dependencies", "peerDependencies", "optionalDependencies", "devDependencies")
_STANDARD = word_set(
    "assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain "
    "events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl "
    "stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib "
    "bun electron vscode k6 meteor"
)
_BUNDLERS = word_set(
    "vite webpack rollup rolldown esbuild parcel tsup tsdown unbuild obuild browserify microbundle next nuxt astro "
    "react-scripts @sveltejs/kit @angular/cli @vue/cli-service @vercel/ncc @rspack/core wrangler laravel-mix"
)
_PACKAGE = re.compile(r"(@\w[\w.-]*/)?[a-z0-9][\w.-]*(?=/|$)")
_TOOLING = re.compile(
    r"(^|/)(\.[^/]+|scripts?|tools?|extra|build|tasks|static|public)/|\.config\.|rc\.\w+$|file\.\w+$|\.d\.ts$"
)
_NAME_AND_VERSION = re.compile(r"/?((?:@[^/]+/)?[^/@]+)[@/](\d[^(_]*)")


def _listed(path: str, text: str) -> list[Dependency]:
    data = load(path, text)
    groups = [(group, table(data, group)) for group in _GROUPS]
    catalogs = (table(data, "catalog"), *map(table, table(data, "catalogs").values()))
    forced = (table(data, "overrides"), table(data, "resolutions"), table(data, "pnpm", "overrides"))
    groups += [("forced", entries) for entries in (*catalogs, *forced)]
    return [
        Dependency(name, f"{name}@{wanted}", group in _GROUPS[:3], str(wanted), group in _GROUPS[1:3])
        for group, entries in groups
        for name, wanted in entries.items()
    ]


def _declared(path: str, text: str) -> list[Dependency] | None:
    return _listed(path, text) if any(at(load(path, text), group) is not None for group in _GROUPS) else None


def _locked(path: str, text: str) -> Locked:
    found: dict[str, set[str]] = {}
    for name, version in _lock_entries(posixpath.basename(path), text):
        found.setdefault(name, set()).add(version)
    return found


def _lock_entries(name: str, text: str) -> Iterator[tuple[str, str]]:
    if name == "yarn.lock":
        # The first version of this format is not YAML.
        entries = re.findall(r'^"?(@?[^@\s"]+)@(.*):\n  version:? "?([^"\n]+)', text, re.M)
        yield from ((package, version) for package, wanted, version in entries if "workspace:" not in wanted)
        return
    data = load("bun.jsonc" if name == "bun.lock" else name, text)
    for key, entry in table(data, "packages").items():
        if name.endswith(".json"):
            if "node_modules/" in key and at(entry, "version"):
                yield key.rpartition("node_modules/")[2], str(entry["version"])
        elif found := _NAME_AND_VERSION.match(str(entry[0]) if isinstance(entry, list) and entry else key):
            yield found[1], found[2]
    if name.endswith(".json") and "packages" not in table(data):
        yield from (
            (keys[-2], each)
            for keys, values in leaves(data).items()
            if keys[2:][-1:] == ("version",)
            for each in values
        )


def _versions(installed: Installed, folder: str, name: str) -> set[str]:
    version = installed.node_package(folder, name)
    return set() if version is None else {version}


def _lack(installed: Installed, folder: str, dependency: Dependency) -> Lack | None:
    from nodesemver import satisfies, valid_range  # type: ignore[import-untyped]

    if (version := installed.node_package(folder, dependency.name)) is None:
        return None if dependency.optional else Lack("is not installed", absent=True)
    wanted = re.sub(r"^npm:@?[^@]+@?", "", dependency.wanted)
    if re.match(r"(workspace|file|link|portal|catalog|patch):|[${]|[a-z]*$|\*$", wanted):
        return None
    if valid_range(wanted, loose=True) is None:
        return Lack("names a source, which cannot be compared with what is installed")
    return None if satisfies(version, wanted, loose=True) else Lack(f"is not installed: the tests ran with {version}")


def _imports(path: str, text: str) -> Iterator[Import]:
    reading = parse(path, text)
    if not isinstance(reading, Found):
        # A component of Vue or Svelte, or what does not parse.
        for found in re.finditer(r"""^\s*import (?!type )(?:[^"';]{1,500} from )?["']([^"'\n]+)""", text, re.M):
            yield from _package(found[1], text.count("\n", 0, found.end()) + 1, False)
        return
    for node in find_kinds(reading.value, ("import_statement", "export_statement")):
        if source := node.field("source"):
            named = node.find_all(any=[{"kind": "import_specifier"}, {"kind": "export_specifier"}])
            only_types = named and all(each.text().startswith("type ") for each in named)
            for_types = re.match(r"\w+ type\b", node.text()) or (only_types and re.match(r"\w+\s*\{", node.text()))
            yield from _package(source.text()[1:-1], first_line(node), bool(for_types))
    for node in find_kinds(reading.value, ("call_expression",)):
        if field_text(node, "function") in ("require", "import") and (arguments := node.field("arguments")):
            for name in (part for part in parts(arguments)[:1] if part.kind() == "string"):
                yield from _package(name.text()[1:-1], first_line(node), _is_guarded(node))


def _is_guarded(call: SgNode) -> bool:
    return any(
        above.kind() in ("try_statement", "if_statement", "ternary_expression", "type_annotation", "type_query")
        or (above.kind() == "member_expression" and field_text(above, "property") == "catch")
        or above.kind() in ("type_alias_declaration", "interface_declaration")
        for above in call.ancestors()
    )


def _package(specifier: str, line: int, guarded: bool) -> Iterator[Import]:
    if (found := _PACKAGE.match(specifier)) and found[0] not in _STANDARD:
        yield Import(found[0], line, guarded)


def _is_supplied(files: Files, path: str, name: str) -> bool:
    """By a workspace, an alias, or a bundler, which ships what is declared for development."""
    if _TOOLING.search(path):
        return True
    manifests = [each for each in files.paths if posixpath.basename(each) == "package.json"]
    above = [each for each in manifests if path.startswith(each.removesuffix("package.json"))]
    texts = files.texts(manifests)
    if any(re.search(rf'"name"\s*:\s*"{re.escape(name)}"', text) for text in texts.values()):
        return True
    named = {each.name for manifest in above for each in _listed(manifest, texts.get(manifest, ""))}
    if (name in named and named & _BUNDLERS) or (
        path.endswith(("ts", "tsx")) and f"@types/{name}" in named and name not in named
    ):
        return True
    homes = tuple(manifest.removesuffix("package.json") for manifest in above)
    starts = tuple(
        f"{home}{root}{name.lstrip('@')}{end}" for home in homes for root in ("", "src/", "app/") for end in "/."
    )
    if name not in named and any(each.startswith(starts) for each in files.paths):
        return True
    settings = [
        each for each in files.paths if each.startswith(homes) and re.search(r"([jt]sconfig[^/]*|\.config\.\w+)$", each)
    ]
    stem = re.escape(name.partition("/")[0])
    alias = re.compile(rf"""(^|[\s{{,])["']?({re.escape(name)}|{stem})(/\*|\$)?["']?\s*:|find:\s*["']{stem}["']""")
    return any(re.search("paths|alias", text) and alias.search(text) for text in files.texts(settings).values())


ECOSYSTEM = Ecosystem(
    family="javascript",
    manifest=re.compile(r"(^|/)(package\.json|pnpm-workspace\.yaml)$"),
    lock=re.compile(r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lock)$"),
    declared=_declared,
    listed=_listed,
    locked=_locked,
    versions=_versions,
    lack=_lack,
    imports=_imports,
    provides=str.__eq__,
    is_supplied=_is_supplied,
)
