"""The reports, each a page of charts."""
