def split(cents, ways):
    """Share a bill so that no cent is lost."""
    share, left = divmod(cents, ways)
    return [share + 1] * left + [share] * (ways - left)
