"""Fixtures for messages, labels and the queue."""
