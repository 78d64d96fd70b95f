"""One module per family of claims: which events decide it, and how."""
