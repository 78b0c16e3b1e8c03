"""A job's statistics as named tables, as words, and as one HTML page."""
