"""The verbs, on paths, data frames and matrices."""
