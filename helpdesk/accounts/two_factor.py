"""Six-digit codes from an authenticator app, checked by django-otp."""

from base64 import b32encode
from datetime import timedelta

import segno
from django.db import transaction
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from helpdesk.accounts import audit
from helpdesk.accounts.models import SignInRule, User

OFFER_LIFETIME = timedelta(minutes=30)


def is_on(user: User) -> bool:
    return bool(TOTPDevice.objects.filter(user=user, confirmed=True).exists())


def is_required(user: User) -> bool:
    who = SignInRule.Who
    groups = [who.EVERYONE, who.ADMINS] if user.can_supervise else [who.EVERYONE]
    return SignInRule.objects.filter(two_factor__in=groups).exists()


@transaction.atomic
def offer_key(*, user: User) -> None:
    """Make a new key for the user's app. One that was shown before may have been seen by others."""
    TOTPDevice.objects.filter(user=user, confirmed=False).delete()
    TOTPDevice.objects.create(user=user, name="Authenticator app", confirmed=False)


def describe_offered_key(user: User) -> dict[str, str]:
    """The key as a QR code, as a link for an app on the same phone, and as letters to type."""
    fresh = TOTPDevice.objects.filter(created_at__gt=timezone.now() - OFFER_LIFETIME)
    device = fresh.filter(user=user, confirmed=False).first()
    if device is None:
        return {}
    letters = b32encode(device.bin_key).decode()
    return {
        "image": segno.make(device.config_url).svg_data_uri(scale=4, light="#fff"),
        "link": device.config_url,
        "letters": " ".join(letters[start : start + 4] for start in range(0, len(letters), 4)),
    }


@transaction.atomic
def check_code(*, user: User, code: str) -> bool:
    """A code works once, and each wrong one doubles the wait. A first code turns them on."""
    devices = TOTPDevice.objects.select_for_update().filter(user=user)
    device = devices.order_by("-confirmed").first()
    if device is None or not device.verify_token(code):
        return False
    if not device.confirmed:
        device.confirmed = True
        device.save(update_fields=["confirmed"])
        audit.record(
            actor=user, action="turn on two-factor codes", target=user, detail=user.username
        )
    return True


@transaction.atomic
def turn_off(*, user: User, actor: User | None) -> None:
    if is_on(user):
        audit.record(
            actor=actor, action="turn off two-factor codes", target=user, detail=user.username
        )
    TOTPDevice.objects.filter(user=user).delete()
