"""Labels, danger signs, examples and model versions."""
