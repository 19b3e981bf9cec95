"""Adding and changing users."""

from axes.utils import reset as reset_lockout
from django.contrib.auth.password_validation import validate_password
from django.db import transaction

from helpdesk.accounts import audit, two_factor
from helpdesk.accounts.lockout import fold_username
from helpdesk.accounts.models import Role, User
from helpdesk.accounts.tokens import revoke_token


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
    """Raises ValidationError. Without a password she cannot sign in until she is given a link."""
    user = User(username=username, role=role, display_name=display_name, email=email)
    user.full_clean(exclude=["password"])
    if password is not None:
        validate_password(password, user)
    user.set_password(password)
    save_user(user=user, actor=actor)
    return user


@transaction.atomic
def save_user(*, user: User, actor: User | None, changed: str = "") -> None:
    """Store a new or edited user. Deactivating her revokes her tokens for good."""
    action = "edit user" if user.pk else "add user"
    user.save()
    standing = Role(user.role).label.lower() + ("" if user.is_active else ", deactivated")
    detail = f"{user.username} ({standing})" + (f": {changed}" if changed else "")
    audit.record(actor=actor, action=action, target=user, detail=detail)
    if not user.is_active:
        for token in user.api_tokens.filter(revoked_at=None):
            revoke_token(token=token, actor=actor)


@transaction.atomic
def unlock_user(*, user: User, actor: User | None) -> None:
    """Forget her wrong passwords."""
    reset_lockout(username=fold_username(user.username))
    audit.record(actor=actor, action="unlock user", target=user, detail=user.username)


@transaction.atomic
def recover_user(*, user: User) -> None:
    """Clear whatever keeps her out, for an admin who has no other admin to ask."""
    unlock_user(user=user, actor=None)
    two_factor.turn_off(user=user, actor=None)
