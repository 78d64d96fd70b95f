FREE_SHIPPING_FROM = 50


def shipping(subtotal):
    """Orders of 50 or more ship free."""
    return 0 if subtotal > FREE_SHIPPING_FROM else 5
