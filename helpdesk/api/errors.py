import json
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig
from rest_framework import status
from rest_framework.exceptions import NotFound, ParseError, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from helpdesk.inbox.cleaning import clean_text
from helpdesk.inbox.errors import RefusedError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Give the desk's own refusals a status and a JSON body."""
    if isinstance(error, RefusedError):
        return Response({"code": error.code, "detail": str(error)}, status.HTTP_409_CONFLICT)
    if isinstance(error, RequestDataTooBig):
        detail = {"detail": "The body is too large. Send fewer messages at a time."}
        return Response(detail, status.HTTP_413_REQUEST_ENTITY_TOO_LARGE)
    if isinstance(error, ObjectDoesNotExist):
        error = NotFound()
    elif isinstance(error, RecursionError):
        error = ParseError("The JSON is nested too deeply.")
    elif isinstance(error, ValidationError):  # It may quote a broken emoji, which has no UTF-8.
        error.detail = json.loads(clean_text(json.dumps(error.detail, ensure_ascii=False)))
    return exception_handler(error, context)
