"""What the go and cargo shims start. It runs without site-packages, so it uses the standard library alone."""
