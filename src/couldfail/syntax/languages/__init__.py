"""One module per language, and the table of them."""

from couldfail.syntax.languages import go, java, javascript, python, rust
from couldfail.syntax.languages.language import Language

LANGUAGES: dict[str, Language] = {
    "python": python.LANGUAGE,
    "javascript": javascript.LANGUAGE,
    "go": go.LANGUAGE,
    "rust": rust.LANGUAGE,
    "java": java.LANGUAGE,
}
