"""What a report claims. No I/O, and no look at the evidence."""
