"""Python: ty raises the suspicions, and a probe in the sandbox settles them."""
