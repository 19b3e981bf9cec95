"""The review page, for nurses and admins."""
