"""The admins' pages on the model: how well it does, what it knows, and taking lessons back."""
