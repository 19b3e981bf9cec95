"""Who may open a page or make a call."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from helpdesk.accounts.models import User

if TYPE_CHECKING:  # DRF imports this module while it defines APIView.
    from rest_framework.views import APIView

Arguments = ParamSpec("Arguments")
Response = TypeVar("Response", bound=HttpResponseBase)


def signed_in_user(request: HttpRequest | Request) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def admin_required(
    view: Callable[Concatenate[HttpRequest, Arguments], Response],
) -> Callable[Concatenate[HttpRequest, Arguments], Response]:
    @wraps(view)
    def guarded(
        request: HttpRequest, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Response:
        if not signed_in_user(request).is_admin:
            raise PermissionDenied(IsAdmin.message)
        return view(request, *args, **kwargs)

    return guarded


class IsStaff(BasePermission):
    message = "Only nurses and admins may do this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.is_on_staff


class IsAdmin(BasePermission):
    message = "Only admins may do this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.is_admin


class IsStaffOrGateway(BasePermission):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.user, User) and request.user.is_active
