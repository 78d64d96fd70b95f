"""The `verify` job: from a checkout to a signed report."""
