"""The admins' pages for importing and exporting messages."""
