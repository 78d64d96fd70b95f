"""A verdict on a pull request: what its reviews accept, and the one comment."""
