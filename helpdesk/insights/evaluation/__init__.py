"""The `evaluate` command's reading of a file and drawing of a report."""
