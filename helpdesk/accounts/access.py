"""Who may open a page or make a call, and when a sign-in ends."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from helpdesk.accounts.models import User

if TYPE_CHECKING:  # DRF imports this module while it defines APIView.
    from rest_framework.views import APIView

Arguments = ParamSpec("Arguments")
Response = TypeVar("Response", bound=HttpResponseBase)
View = Callable[Concatenate[HttpRequest, Arguments], Response]

# Activity is saved at most once in this many seconds, so that reading a page seldom writes.
ACTIVITY_INTERVAL = 60


def signed_in_user(request: HttpRequest | Request) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def public_origin(request: HttpRequest) -> str:
    """The desk's address from outside. Behind a proxy, it is not the one that Django sees."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def admin_required(view: View[Arguments, Response]) -> View[Arguments, Response]:
    return _guard(view, lambda user: user.is_admin, IsAdmin.message)


def supervisor_required(view: View[Arguments, Response]) -> View[Arguments, Response]:
    """Lets in admins too."""
    return _guard(view, lambda user: user.can_supervise, CanSupervise.message)


def _guard(
    view: View[Arguments, Response], is_allowed: Callable[[User], bool], refusal: str
) -> View[Arguments, Response]:
    @wraps(view)
    def guarded(
        request: HttpRequest, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Response:
        if not is_allowed(signed_in_user(request)):
            raise PermissionDenied(refusal)
        return view(request, *args, **kwargs)

    return guarded


class IsStaff(BasePermission):
    message = "Only nurses, supervisors and admins may do this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.is_on_staff


class CanSupervise(BasePermission):
    message = "Only supervisors and admins may do this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.can_supervise


class IsAdmin(BasePermission):
    message = "Only admins may do this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.is_admin


class IsStaffOrGateway(BasePermission):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.is_active


def is_background(request: HttpRequest) -> bool:
    """Whether the page made this request by itself."""
    return "X-Background" in request.headers


def record_activity(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Keep a working user's session alive, and set `User.active_at`. A poll does neither."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if is_background(request):
            return get_response(request)
        session, started = request.session, timezone.now().timestamp()
        is_stale = abs(started - session.get("active_at", 0)) > ACTIVITY_INTERVAL
        if is_stale and auth.SESSION_KEY in session:
            session["active_at"] = started  # It expires SESSION_COOKIE_AGE after it is last saved.
        response = get_response(request)
        user = request.user  # Only after the view is a token's user known.
        if response.status_code < 500 and isinstance(user, User) and user.is_on_staff:
            now = timezone.now()
            if not user.active_at or (now - user.active_at).total_seconds() > ACTIVITY_INTERVAL:
                with transaction.atomic():  # On SQLite, only a transaction has a place in the line.
                    User.objects.filter(pk=user.pk).update(active_at=now)
        return response

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(
        self, request: HttpRequest, view_func: Callable[..., Any]
    ) -> HttpResponseRedirect:
        response = super().handle_no_permission(request, view_func)
        if is_background(request):
            response.status_code = 401  # A script would follow a redirect without noticing.
        return response
