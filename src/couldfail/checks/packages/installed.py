"""What is installed where the tests run."""

from couldfail.checks.context import CheckContext


class Installed:
    pass


def installed_in(context: CheckContext) -> Installed:
    return Installed()
