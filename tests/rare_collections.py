"""A plug-in of this suite. Python's garbage collector would walk its thousands of collected tests over and over."""

import gc


def pytest_configure():
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()
