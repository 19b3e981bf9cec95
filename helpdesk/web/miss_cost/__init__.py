"""The admins' page for the cost of a missed urgent message."""
