"""API tokens, matching a password or a token to a user, and telling django-axes who is trying."""

import hashlib
import ipaddress
import secrets
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import FilteredRelation, Q
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from helpdesk.accounts import audit
from helpdesk.accounts.models import ApiToken, User
from helpdesk.prepared import PreparedFilter

find_users = PreparedFilter(User.objects.order_by(), "pk__in")
_find_token_holders = PreparedFilter(
    User.objects.filter(is_active=True)
    .alias(token=FilteredRelation("api_tokens", condition=Q(api_tokens__revoked_at=None)))
    .order_by(),
    "token__digest__in",
)


class StaffBackend(ModelBackend):
    """Only active nurses and admins hold a session. Django asks again on every request."""

    def user_can_authenticate(self, user: User | AnonymousUser | None) -> bool:
        return isinstance(user, User) and user.is_on_staff

    def get_user(self, user_id: int) -> User | None:
        user = find_users.first(user_id)
        return user if self.user_can_authenticate(user) else None


class ApiTokenAuthentication(TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = find_token_holder(key)
        if user is None:
            raise AuthenticationFailed("This token is wrong or has been revoked.")
        return user, None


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


@transaction.atomic
def issue_token(*, user: User, name: str, actor: User | None = None) -> str:
    """Return the new token's secret, which cannot be read again."""
    secret = f"nd_{secrets.token_hex(24)}"
    token = ApiToken.objects.create(user=user, name=name, digest=_digest(secret))
    audit.record(actor=actor, action="issue token", target=token, detail=f"{name}, for {user}")
    return secret


@transaction.atomic
def revoke_token(*, token: ApiToken, actor: User | None) -> None:
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        detail = f"{token}, for {token.user}"
        audit.record(actor=actor, action="revoke token", target=token, detail=detail)


def find_token_holder(secret: str) -> User | None:
    return _find_token_holders.first(_digest(secret))


def _digest(secret: str) -> str:
    # The secret is 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
