"""People, tokens, sign-in rules and the audit log in Django's admin."""

from helpdesk.accounts.admin import audit_log, sign_in_rules, tokens, users

__all__ = ["audit_log", "sign_in_rules", "tokens", "users"]
