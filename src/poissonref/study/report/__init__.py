"""The tables, slopes and figures that a study gives its readers."""
