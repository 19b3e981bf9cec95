"""The early-warning pages."""
