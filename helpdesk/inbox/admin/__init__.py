"""The inbox's plain records, in Django's admin."""

from helpdesk.inbox.admin import answers, channels

__all__ = ["answers", "channels"]
