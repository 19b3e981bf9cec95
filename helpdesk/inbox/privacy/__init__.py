"""What the desk holds on a mother: finding it, giving her a copy, and erasing it."""
