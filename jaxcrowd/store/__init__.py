"""Saved models and checkpoints. Every format carries a version."""
