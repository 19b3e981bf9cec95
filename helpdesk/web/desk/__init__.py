"""The nurse's screen: the queue, and the open conversation beside it."""
