import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_two_people(self):
        self.assertEqual(split(1000, 2), [500, 500])
