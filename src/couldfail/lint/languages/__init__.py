"""One module per language that lint reads, and the table of them."""

from couldfail.lint.languages import go, javascript, python, rust

DIALECTS = {"python": python.DIALECT, "javascript": javascript.DIALECT, "go": go.DIALECT, "rust": rust.DIALECT}
NAMES = "Python, JavaScript, TypeScript, Rust or Go"
