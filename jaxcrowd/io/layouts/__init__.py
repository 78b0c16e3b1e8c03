"""Long and wide tables: which column holds what."""
