"""Compares base and work on variations of the tests' calls. `couldfail.runners.replay` has the job and the records.

Once the tests have ended, a fork runs a few of them again, and leaves a sleeping fork at each call that reaches the
change. Each of those is sealed and woken in turn, and switches between the two versions in place.
"""
