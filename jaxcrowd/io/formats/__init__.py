"""Bytes, frames and arrays become a `Table`."""
