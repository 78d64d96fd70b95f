import unittest

from cart import shipping


class ShippingTest(unittest.TestCase):
    def test_small_order(self):
        self.assertEqual(shipping(20), 5)

    def test_order_at_the_limit(self):
        self.assertEqual(shipping(50), 2)
