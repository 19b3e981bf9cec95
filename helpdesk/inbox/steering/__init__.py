"""The admins' changes to labels, signs and lessons, where they reach past messages."""
