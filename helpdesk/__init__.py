"""Nursedesk: a helpdesk that shows nurses the most urgent message first."""

__version__ = "0.1.0"
