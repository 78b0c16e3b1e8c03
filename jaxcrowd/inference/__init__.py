"""What gold labels teach."""
