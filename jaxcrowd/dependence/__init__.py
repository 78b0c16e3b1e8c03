"""Annotators who copy one another: finding them without a label model, and counting them once."""
