"""Adding and changing channels."""

import hashlib
import secrets
from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.background import enqueue_on_commit
from helpdesk.channels import PROVIDERS
from helpdesk.delivery.models import ListingProgress
from helpdesk.inbox.models import Channel, Reply
from helpdesk.inbox.models.channels import encrypt
from helpdesk.inbox.outbox import enqueue_sending
from helpdesk.prepared import PreparedFilter

_find_channels = PreparedFilter(Channel.objects.all(), "hook_digest__in")


def find_channel(kind: str, hook_key: str) -> Channel | None:
    return next((each for each in _find_channels([_digest(hook_key)]) if each.kind == kind), None)


def add_channel(
    *, kind: str, name: str, settings: Mapping[str, str], admin: User | None = None
) -> Channel:
    return save_channel(channel=Channel(kind=kind), name=name, settings=settings, admin=admin)


@transaction.atomic
def save_channel(
    *,
    channel: Channel,
    name: str,
    settings: Mapping[str, str],
    admin: User | None,
    is_active: bool = True,
    renew_address: bool = False,
) -> Channel:
    """A secret left empty stays as it was. Raises `ValidationError`, naming each field."""
    before, is_new = channel.settings, channel.pk is None
    chosen = _merge(channel, settings)
    changed = [each for each, value in chosen.items() if value != before.get(each, "")]
    chosen["hook_key"] = before.get("hook_key", "")
    if renew_address or not chosen["hook_key"]:
        chosen["hook_key"] = secrets.token_urlsafe(24)
        changed.append("webhook address")
    if is_active != channel.is_active:
        changed.append("switched on" if is_active else "switched off")

    channel.name, channel.is_active = name.strip(), is_active
    channel.encrypted_settings, channel.hook_digest = encrypt(chosen), _digest(chosen["hook_key"])
    channel.fault, channel.paused_until = "", timezone.now()
    others = [field.name for field in Channel._meta.fields if field.name not in ("name", "kind")]
    channel.full_clean(exclude=others)
    channel.save()
    channel.settings = chosen
    ListingProgress.objects.get_or_create(channel=channel)
    if {"username", "api_base"}.intersection(changed):  # A cursor belongs to one account.
        ListingProgress.objects.filter(channel=channel).update(cursor="")
    if channel.unparsed_webhooks.update(is_replay_due=True):
        enqueue_on_commit("helpdesk.delivery.tasks.replay_webhooks")

    # The new settings may have fixed a fault, so waiting replies are tried at once.
    Reply.objects.filter(channel=channel, status=Reply.Status.QUEUED).update(next_call_at=None)
    enqueue_sending()
    action = "add channel" if is_new else "edit channel"
    audit.record(actor=admin, action=action, target=channel, detail=audit.name_fields(changed))
    return channel


def _merge(channel: Channel, given: Mapping[str, str]) -> dict[str, str]:
    chosen, errors = {}, {}
    for setting in PROVIDERS[channel.kind].fields:
        kept = channel.settings.get(setting.name, "") if setting.is_secret else ""
        value = given.get(setting.name, "").strip() or kept
        if setting.name == "verify_token":
            value = value or secrets.token_urlsafe(24)
        chosen[setting.name] = value
        if error := setting.error_in(value):
            errors[setting.name] = error
    if errors:
        raise ValidationError(errors)
    if _would_leak_secret(channel, chosen, given):
        raise ValidationError({"api_base": "To change this, enter the secrets again too."})
    return chosen


def _would_leak_secret(channel: Channel, chosen: dict[str, str], given: Mapping[str, str]) -> bool:
    """A saved secret is never shown, so it must not be sent to a newly chosen server either."""
    provider = PROVIDERS[channel.kind](chosen)
    is_kept = chosen[provider.sent_secret] and not given.get(provider.sent_secret, "").strip()
    return bool(is_kept) and provider.base != channel.provider.base


def _digest(hook_key: str) -> str:
    return hashlib.sha256(hook_key.encode(errors="replace")).hexdigest()
