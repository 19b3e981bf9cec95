"""The admins' pages for topics, syndromes and urgencies."""
