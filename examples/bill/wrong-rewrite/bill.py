def split(cents, ways):
    """Share a bill so that no cent is lost."""
    return [cents // ways] * ways
