"""The packages that a project declares, locks, has installed and imports."""
