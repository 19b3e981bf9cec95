"""A nurse's shift: claiming, answering, following up, and what happens when nobody is there."""
