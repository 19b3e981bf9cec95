"""One-time links: to create the first admin, and to choose a password."""

from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.core.signing import BadSignature, TimestampSigner
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from helpdesk.accounts import audit
from helpdesk.accounts.models import Role, User

WELCOME_LIFETIME = timedelta(days=1)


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
    """A link that lets `user` choose a password. It dies once she has, or has signed in."""
    audit.record(actor=actor, action="make password link", target=user, detail=user.username)
    encoded_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("password_set", args=[encoded_id, default_token_generator.make_token(user)])


def _welcome_signer() -> TimestampSigner:
    return TimestampSigner(salt="welcome", sep=".")


def _count_admins() -> str:
    # Signed into the link, so that adding an admin in any way spends it.
    return str(User.objects.filter(role=Role.ADMIN).count())
