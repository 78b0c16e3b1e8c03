"""Models of pairwise preferences, as pure functions on `Comparisons`."""
