"""The two kinds of trouble that reach the user as one line."""


class UsageError(Exception):
    """Wrong usage or bad configuration. Exit code 2."""


class UnavailableError(Exception):
    """Something needed for a verdict could not be read, written or run. Exit code 3."""


class ProbeCrashError(UnavailableError):
    """What couldfail loads into a test run has crashed there."""
