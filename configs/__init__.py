"""Experiment configs; each file is a whole experiment."""
