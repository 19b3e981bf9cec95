"""Contacts, conversations, messages, decisions and queue order."""
