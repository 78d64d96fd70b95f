"""The table of languages whose tests can be read."""

from couldfail.syntax.testcases import go, java, javascript, python, rust

LANGUAGES = {
    "python": python.FRAMEWORKS,
    "javascript": javascript.FRAMEWORKS,
    "go": go.FRAMEWORKS,
    "rust": rust.FRAMEWORKS,
    "java": java.FRAMEWORKS,
}
