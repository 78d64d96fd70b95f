"""Python."""

from couldfail.runners.families.family import Family

ASSERTIONS = ("AssertionError", "Failed: DID NOT", "DocTestFailure", "assert ")

FAMILY = Family(
    name="python",
    manifests=("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini"),
    programs=r"python[\d.]*|pytest|manage\.py|tox|nox|nose2|run_?tests\.py",
    is_assertion=lambda message: message.startswith(ASSERTIONS),
    product_asserts=True,
    package_file="__init__.py",
    import_of=r"^\s*(from|import) [\w., ]*\b{stem}\b",
    noop_statement="pass",
    line_comment="\n\n\n#",
)
