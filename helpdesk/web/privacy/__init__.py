"""The admins' pages for exporting and erasing a mother, and for the retention period."""
