"""Rust."""

from couldfail.runners.families.family import Family

FAMILY = Family(
    name="rust",
    manifests=("Cargo.toml",),
    programs="cargo",
    compiled=True,
    tests_in_source=True,
    noop_statement="const _: () = ();",
)
