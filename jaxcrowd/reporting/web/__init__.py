"""The templates, styles and scripts that `reporting.page` joins into one file."""
