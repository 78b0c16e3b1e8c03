"""The ways in which a table can hold answers, one module a layout."""
