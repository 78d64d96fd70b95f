"""Runs inside the judged project's Python, 3.8 or newer.

Every Python process of a run loads `startup` and what it imports, so those use no module that Python has not loaded
already: suites test what their own start-up imports.
"""
