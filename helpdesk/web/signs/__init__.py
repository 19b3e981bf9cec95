"""The admins' pages for danger signs."""
