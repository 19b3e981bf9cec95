"""Every page needs a sign-in, and a sign-in ends when nobody is at the screen."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib import auth
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

# Activity is written down at most this often, so that reading a page seldom writes.
SECONDS_BETWEEN_NOTES = 60


def is_background(request: HttpRequest) -> bool:
    """Whether the page made this request by itself."""
    return "X-Background" in request.headers


def extend_active_session(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """A session expires SESSION_COOKIE_AGE after it was last saved. Only a person saves it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        session = request.session
        if session.session_key and not is_background(request) and auth.SESSION_KEY in session:
            now = time.time()
            if now - session.setdefault("active_at", now) > SECONDS_BETWEEN_NOTES:
                session["active_at"] = now
        return get_response(request)

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(
        self, request: HttpRequest, view_func: Callable[..., Any]
    ) -> HttpResponseRedirect:
        """A script would follow a redirect and show the sign-in page inside the queue."""
        if not (is_background(request) or "HX-Request" in request.headers):
            return super().handle_no_permission(request, view_func)
        page = urlsplit(request.headers.get("HX-Current-URL", "/"))
        response = redirect_to_login(page._replace(scheme="", netloc="").geturl())
        response.status_code = 401
        response["HX-Redirect"] = response.url
        return response
