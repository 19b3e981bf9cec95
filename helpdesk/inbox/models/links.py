"""Foreign keys to rows that are never deleted. Unindexed, since busy tables pay for each index."""

from typing import Any

from django.conf import settings
from django.db import models


def optional_link(to: str) -> "models.ForeignKey[Any, Any]":
    return models.ForeignKey(
        to, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )


def optional_label() -> "models.ForeignKey[Any, Any]":
    return optional_link("triage.Label")


def optional_user() -> "models.ForeignKey[Any, Any]":
    return optional_link(settings.AUTH_USER_MODEL)
