"""What a new desk starts with: labels, danger signs and model-written example messages."""
