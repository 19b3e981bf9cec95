"""Tells django-axes who is trying to sign in, and from where."""

import ipaddress
from typing import Any

from django.conf import settings
from django.http import HttpRequest


def fold_username(username: str) -> str:
    """Usernames match in any case, so their failures must add up in any case."""
    return username.upper().lower()


def find_username(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    return fold_username((credentials or request.POST).get("username") or "")


def find_client_address(request: HttpRequest) -> str | None:
    address = request.META.get("REMOTE_ADDR", "")
    if settings.BEHIND_TLS:
        # Only the last entry is our own proxy's word. The client can write the others.
        address = request.headers.get("X-Forwarded-For", address).rpartition(",")[2]
    try:
        return str(ipaddress.ip_address(address.strip()))
    except ValueError:
        return None
