"""How soon mothers are answered, when they write, and what they say of each place."""
