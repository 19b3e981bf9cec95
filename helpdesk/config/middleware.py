"""What happens around every request."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db.models import BigIntegerField
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.encoding import escape_uri_path

from helpdesk.accounts.access import is_background
from helpdesk.accounts.models import User
from helpdesk.channels.parsing import LARGEST_FORM
from helpdesk.config.errors import query_timeout
from helpdesk.config.logs import hide_secret_paths
from helpdesk.inbox.country import follow_country

Handler = Callable[[HttpRequest], HttpResponse]

access_log = logging.getLogger("helpdesk.access")

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def limit_database_waits(get_response: Handler) -> Handler:
    """Set `query_timeout`. A download is streamed after this has returned, so it has none."""

    def middleware(request: HttpRequest) -> HttpResponse:
        earlier = query_timeout.set(settings.DATABASE_WAIT_SECONDS)
        try:
            return get_response(request)
        finally:
            query_timeout.reset(earlier)

    return middleware


def answer_health_check(get_response: Handler) -> Handler:
    """Answer /healthz before the host and TLS checks, which a load balancer's probe would fail."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path != "/healthz":
            return get_response(request)
        try:
            User.objects.exists()
        except DatabaseFailure:
            return HttpResponse("unavailable\n", content_type="text/plain", status=503)
        return HttpResponse("ok\n", content_type="text/plain")

    return middleware


def log_request(get_response: Handler) -> Handler:
    """One line a request, without the query string, which may hold a search for a mother."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        is_poll = request.method == "GET" and is_background(request)
        if response.status_code >= 400 or not is_poll:
            path = hide_secret_paths(escape_uri_path(request.path))
            milliseconds = (time.monotonic() - started) * 1000
            access_log.info(
                "%s %s %d %dms", request.method, path, response.status_code, milliseconds
            )
        return response

    return middleware


def add_security_headers(get_response: Handler) -> Handler:
    """Run no script but our own files, and leave no page in a shared computer's cache."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def refuse_large_body(get_response: Handler) -> Handler:
    """Refuse by the declared length, before anything is parsed."""

    def middleware(request: HttpRequest) -> HttpResponse:
        limit = {
            "multipart/form-data": settings.MAX_UPLOAD_SIZE,
            "application/x-www-form-urlencoded": LARGEST_FORM,
        }.get(request.content_type or "", settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        length = request.headers.get("Content-Length", "")
        if not length and "Transfer-Encoding" in request.headers:
            # It came in chunks, and was too large for wsgi.py to measure.
            return JsonResponse({"detail": "Send the body with a Content-Length."}, status=411)
        if length.isdecimal() and int(length) > limit:
            detail = f"The request is larger than the limit of {limit // 2**20} MB."
            return JsonResponse({"detail": detail}, status=413)
        return get_response(request)

    return middleware


def use_desks_country(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        follow_country()
        return get_response(request)

    return middleware


class RefuseImpossibleIds(MiddlewareMixin):
    """SQLite raises an error for an id past 64 bits, where it should find nothing."""

    def process_view(
        self, request: HttpRequest, view: object, args: object, kwargs: dict[str, object]
    ) -> None:
        ids = (value for value in kwargs.values() if isinstance(value, int))
        if max(ids, default=0) > BigIntegerField.MAX_BIGINT:
            raise Http404
