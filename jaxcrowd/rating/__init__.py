"""Models of ratings, as pure functions on `Ratings`."""
