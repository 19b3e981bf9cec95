"""Nursedesk: a helpdesk that shows nurses the most urgent message first."""

__version__ = "0.2.0"
