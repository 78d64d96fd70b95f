"""What source text means, read from syntax trees."""
