LARGE_ORDER = 50


def shipping(subtotal):
    """Orders of 50 or more ship for 2, not 5."""
    return 2 if subtotal >= LARGE_ORDER else 5
