"""Early warning: daily counts of syndromes, and alerts when one rises above its usual range."""
