"""The ecosystems whose packages are installed apart from a build."""

from couldfail.checks.packages import javascript, python

ECOSYSTEMS = (python.ECOSYSTEM, javascript.ECOSYSTEM)
