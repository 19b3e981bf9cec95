"""A frozen sentence encoder, which turns texts into integer vectors. It knows nothing of Django.

`preparing` and `encoding` need the packages of the `meaning` extra, so import them only on use.
"""

DEFAULT_MODEL = "sentence-transformers/LaBSE"

MANIFEST = "encoder.json"
"""Says what a prepared folder holds. No folder has one until it is whole."""


class EncoderError(Exception):
    """The message is for the admin, and never holds a text that was being encoded."""
