"""What the classifier refuses, beyond plain bad arguments."""


class NotLearnedError(ValueError):
    """An example or label was never learned, or not that many times."""


class DamagedModelError(ValueError):
    """Saved bytes cannot be trusted. Build the model again from its examples."""
