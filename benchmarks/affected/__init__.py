"""How soon a stop decides on a large suite, beside a tool that selects tests."""
