"""Adding and changing users, their lockouts, and the one-time links that set a password."""

from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset as reset_lockout
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.sessions.models import Session
from django.core.signing import BadSignature, TimestampSigner
from django.db import transaction
from django.db.models import F, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from helpdesk.accounts import audit, two_factor
from helpdesk.accounts.authentication import fold_username, revoke_token
from helpdesk.accounts.models import Role, User

WELCOME_LIFETIME = timedelta(days=1)


class PasswordLinks(PasswordResetTokenGenerator):
    """Making a link ends the user's earlier ones."""

    def make_token(self, user: Any) -> str:
        _end_password_links(user)
        return super().make_token(user)

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return super()._make_hash_value(user, timestamp) + str(user.link_number or "")


class LiftLockout:
    """Listed among the password validators, which Django tells of every new password."""

    def password_changed(self, password: str, user: User) -> None:
        reset_lockout(username=fold_username(user.username))

    def validate(self, password: str, user: User | None = None) -> None:
        pass

    def get_help_text(self) -> str:
        return ""


password_links = PasswordLinks()


@transaction.atomic
def add_user(
    *,
    username: str,
    role: str,
    password: str | None = None,
    display_name: str = "",
    email: str = "",
    actor: User | None = None,
) -> User:
    """Raises ValidationError. A user with no password needs a link to choose one."""
    user = User(username=username, role=role, display_name=display_name, email=email)
    user.full_clean(exclude=["password"])
    if password is not None:
        validate_password(password, user)
    user.set_password(password)
    save_user(user=user, actor=actor)
    return user


@transaction.atomic
def set_languages_read(*, user: User, codes: list[str]) -> None:
    user.languages = codes
    user.save(update_fields=["languages"])
    audit.record(actor=user, action="edit user", target=user, detail=f"{user.username}: languages")


@transaction.atomic
def save_user(*, user: User, actor: User | None, changed: str = "") -> None:
    """Store a new or edited user. Deactivating one ends their sessions, links and tokens."""
    action = "edit user" if user.pk else "add user"
    user.save()
    standing = Role(user.role).label.lower() + ("" if user.is_active else ", deactivated")
    detail = f"{user.username} ({standing})" + (f": {changed}" if changed else "")
    audit.record(actor=actor, action=action, target=user, detail=detail)
    if not user.is_on_staff:
        _sign_out_everywhere(user)
        _end_password_links(user)
    if not user.is_active:
        for token in user.api_tokens.filter(revoked_at=None):
            revoke_token(token=token, actor=actor)


def is_locked_out(user: User) -> bool:
    """From any one address."""
    recent = AccessAttempt.objects.filter(
        username=fold_username(user.username),
        attempt_time__gt=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    by_address = recent.values("ip_address").annotate(failures=Sum("failures_since_start"))
    return bool(by_address.filter(failures__gte=settings.AXES_FAILURE_LIMIT).exists())


@transaction.atomic
def unlock_user(*, user: User, actor: User | None) -> None:
    """Forget the wrong passwords that lock this user out."""
    reset_lockout(username=fold_username(user.username))
    audit.record(actor=actor, action="unlock user", target=user, detail=user.username)


@transaction.atomic
def forget_phone(*, user: User, actor: User | None) -> None:
    """Whoever has the lost phone has its app, its sign-in and the links in its mail."""
    two_factor.turn_off(user=user, actor=actor)
    _sign_out_everywhere(user)
    _end_password_links(user)
    audit.record(actor=actor, action="sign out everywhere", target=user, detail=user.username)


def make_welcome_path() -> str | None:
    """A link that creates an admin, or None if the desk has one."""
    if User.objects.on_staff().filter(role=Role.ADMIN).exists():
        return None
    return reverse("welcome", args=[_welcome_signer().sign(_count_admins())])


def is_welcome_valid(token: str) -> bool:
    try:
        return _welcome_signer().unsign(token, max_age=WELCOME_LIFETIME) == _count_admins()
    except BadSignature:
        return False


def issue_password_path(*, user: User, actor: User | None) -> str:
    """A link that lets `user` choose a password. Using it, signing in or a newer link ends it."""
    audit.record(actor=actor, action="make password link", target=user, detail=user.username)
    encoded_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("password_set", args=[encoded_id, password_links.make_token(user)])


def _sign_out_everywhere(user: User) -> None:
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()
    User.objects.filter(pk=user.pk).update(active_at=None)


def _end_password_links(user: User) -> None:
    User.objects.filter(pk=user.pk).update(link_number=F("link_number") + 1)
    user.refresh_from_db(fields=["link_number"])


def _welcome_signer() -> TimestampSigner:
    return TimestampSigner(salt="welcome", sep=".")


def _count_admins() -> str:
    # Signed into the link, so that adding an admin in any way spends it.
    return str(User.objects.filter(role=Role.ADMIN).count())
