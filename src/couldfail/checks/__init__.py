"""What is observed, one package per kind of check."""
