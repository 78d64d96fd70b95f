"""The steps from a change to its mutants. `syntax.mutants` is the way in."""
