"""One module per language whose tests can be read, and the table of them."""

from couldfail.syntax.testcases.languages import go, java, javascript, python, rust

LANGUAGES = {
    "python": python.FRAMEWORKS,
    "javascript": javascript.FRAMEWORKS,
    "go": go.FRAMEWORKS,
    "rust": rust.FRAMEWORKS,
    "java": java.FRAMEWORKS,
}
