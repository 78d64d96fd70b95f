"""The marks of each language. None of them moves a line."""

import re
from dataclasses import replace

from ast_grep_py import SgNode

from couldfail.runners.marks.style import Style
from couldfail.syntax.languages import go, javascript, rust
from couldfail.syntax.languages.language import fields, words
from couldfail.syntax.nodes import field_text, parts, span


def _is_inert_script(node: SgNode) -> bool:
    if node.kind() == "export_statement" and node.field("value") is None:
        declared = node.field("declaration")
        return _is_inert_script(declared) if declared else not re.match(r"export\s*=", node.text())
    return node.kind() in javascript.LANGUAGE.statements.inert or node.kind() in ("hash_bang_line", "empty_statement")


def _is_closed_script(node: SgNode) -> bool:
    declared = node.field("declaration") if node.kind() == "export_statement" else None
    # Nothing may stand between a function and its overloads.
    return node.kind() == "class_body" or bool(declared and declared.kind() in javascript.LANGUAGE.functions)


def _is_script_prologue(node: SgNode) -> bool:
    inner = parts(node)[0] if node.kind() == "expression_statement" else None
    return inner is not None and (inner.kind() == "string" or field_text(inner, "function") == "super")


# A function, as that is hoisted, and as a global is slow to reach from jest's sandbox. Jest lets a mock's factory use a
# name that starts with `__cov`. With `typeof`, a function whose text is sent to a browser or a worker still runs there.
_SCRIPT_END = """
// @ts-ignore
function __covKEY(n){(__covKEY.f||(__covKEY.f=typeof __couldfail__=="function"?__couldfail__("KEY"):Number))(n)}
__covKEY(0);
"""

SCRIPT = Style(
    blocks=words("program statement_block switch_case switch_default"),
    braces="statement_block",
    clauses=fields(body="catch_clause switch_case switch_default"),
    bodies=fields(
        consequence="if_statement",
        body="for_statement for_in_statement while_statement do_statement",
        all="else_clause",
    ),
    lazy={
        "ternary_expression": ("consequence", "alternative"),
        "for_statement": ("increment",),
        "do_statement": ("condition",),
        **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), ("right",)),
    },
    is_lazy=lambda node: (
        node.kind() in ("call_expression", "member_expression")
        and "?." in (field_text(node, "function") or field_text(node, "object") + field_text(node, "optional_chain"))
    ),
    is_inert=_is_inert_script,
    is_closed=_is_closed_script,
    is_prologue=_is_script_prologue,
    mark='typeof __covKEY=="function"&&__covKEY(NUMBER)',
    statement=";{};",
    around_value=("({},", ")"),
    finish=lambda text, root: [(len(text), _SCRIPT_END)],
)

COMPONENT = replace(
    SCRIPT,
    # The arguments of Vue's macros may not use a name that the script declares.
    mark='typeof __couldfail__=="function"&&__couldfail__("KEY")(NUMBER)',
    finish=lambda text, root: [],
)

# The flags are plain memory, hidden from the race detector: a lock or an atomic would hide the program's own races.
_GO_END = """
var couldfailSeenKEY [COUNT]bool

//go:norace
func couldfailKEY(n int) {
	if !couldfailSeenKEY[n] {
		couldfailSeenKEY[n] = true
		couldfailNoteKEY(n)
	}
}

func couldfailNoteKEY(n int) {
	program, _ := couldfailOs.Executable()
	if file, failure := couldfailOs.OpenFile(HITS, couldfailOs.O_WRONLY|couldfailOs.O_APPEND, 0); failure == nil {
		file.WriteString("KEY\\t" + couldfailText.Itoa(n) + "\\t" + program + "\\t" + couldfailOs.Getenv("PWD") + "\\n")
		file.Close()
	}
}
"""


def _finish_go(text: str, root: SgNode) -> list[tuple[int, str]]:
    imports = '; import couldfailOs "os"; import couldfailText "strconv"'
    return [*((span(clause)[1], imports) for clause in root.find_all(kind="package_clause")), (len(text), _GO_END)]


_GO = Style(
    blocks=words("statement_list"),
    braces="block",
    clauses=fields(statement_list="expression_case type_case default_case communication_case"),
    bodies=fields(alternative="if_statement"),
    lazy={"for_clause": ("update",)},
    is_inert=lambda node: node.kind() in go.LANGUAGE.statements.inert or node.kind() == "const_declaration",
    # A `goto` would jump past the mark.
    is_closed=lambda node: node.kind() == "labeled_statement",
    mark="couldfailKEY(NUMBER)",
    finish=_finish_go,
)


def _is_inert_rust(node: SgNode) -> bool:
    kind = node.kind()
    if kind == "function_item":
        return any(part.kind() == "function_modifiers" and "const" in part.text() for part in node.children())
    return kind in rust.LANGUAGE.statements.inert or kind in ("const_item", "static_item", "const_block")


def _is_closed_rust(node: SgNode) -> bool:
    """An attribute would pass to the mark."""
    before = node.prev()
    while before and before.kind().endswith("comment"):
        before = before.prev()
    return node.kind().endswith("_item") or bool(before and before.kind() == "attribute_item")


# It needs nothing from around it, so it works in any module, and without the standard library's prelude.
_RUST_MARK = """{
#[allow(warnings, unused_extern_crates, unused_qualifications, unused_results, let_underscore_drop)]
fn couldfail() {
extern crate std as s;
static SEEN: s::sync::atomic::AtomicBool = s::sync::atomic::AtomicBool::new(false);
let order = s::sync::atomic::Ordering::Relaxed;
if !SEEN.load(order) && !SEEN.swap(true, order) {
if let s::result::Result::Ok(mut couldfail_file) = s::fs::OpenOptions::new().append(true).open(HITS) {
let _ = s::io::Write::write_all(&mut couldfail_file, b"KEY\\tNUMBER\\t\\t\\n");
} } } couldfail() }""".replace("\n", " ")

_RUST = Style(
    blocks=words("block"),
    braces="block",
    clauses=fields(value="match_arm"),
    bodies=fields(all="else_clause"),
    lazy={},
    # A macro decides which of its arguments run.
    is_lazy=lambda node: node.kind() in ("token_tree", "let_chain"),
    is_inert=_is_inert_rust,
    is_closed=_is_closed_rust,
    is_prologue=lambda node: node.kind() == "inner_attribute_item",
    mark=_RUST_MARK,
)

STYLES = {javascript.LANGUAGE.name: SCRIPT, go.LANGUAGE.name: _GO, rust.LANGUAGE.name: _RUST}
