"""What is stored: keys, signed receipts and the hash-chained ledger."""
