"""Telling a person why a write was refused. Each ends its block, and the view carries on."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import Form
from django.http import HttpRequest

from helpdesk.inbox.errors import RefusedError


@contextmanager
def showing_refusals(form: Form) -> Iterator[None]:
    """Beside its field, or above the form if it has no such field."""
    try:
        yield
    except ValidationError as refusal:
        has_fields = getattr(refusal, "error_dict", {}).keys() <= form.fields.keys()
        form.add_error(None, refusal if has_fields else ValidationError(refusal.messages))


@contextmanager
def flashing_refusals(request: HttpRequest) -> Iterator[None]:
    """At the top of the next page, for a button with no form to go back to."""
    try:
        yield
    except ValidationError as refusal:
        messages.error(request, " ".join(refusal.messages))
    except RefusedError as refusal:
        messages.error(request, str(refusal))
