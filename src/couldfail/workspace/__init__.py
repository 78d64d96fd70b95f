"""Git, scratch copies, locks and processes."""
