"""Judge a claim by running its check and showing that the check could have failed.

The command line and its JSON are the public interface. Every subpackage is internal.
"""

__version__ = "0.1.0"
