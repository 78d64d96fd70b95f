"""The table of languages whose tests can be read."""

from couldfail.syntax.testcases import go, java, javascript, python, rust
from couldfail.syntax.testcases.language import Language

LANGUAGES: dict[str, Language] = {"python": python, "javascript": javascript, "go": go, "rust": rust, "java": java}
