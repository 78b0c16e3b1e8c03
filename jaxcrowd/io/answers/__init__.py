"""Named answers become integer arrays."""
