"""One mother is one contact, by whichever number or id a provider knows her."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from helpdesk.channels.outbound import ReturnPath
from helpdesk.inbox.locking import lock_by_contact
from helpdesk.inbox.models import Alias, Contact, Conversation
from helpdesk.inbox.opt_outs import recall_opt_outs
from helpdesk.inbox.providers.merging import merge
from helpdesk.triage.assessment import Assessor


class Sighting(NamedTuple):
    sender: ReturnPath
    moved_to: ReturnPath | None
    at: datetime


def recognise(sightings: Sequence[Sighting], assessor: Assessor) -> list[Contact | None]:
    """Each sighting's contact, locked, and made if she is new. Call it in a transaction."""
    contacts: list[Contact | None] = []
    for sighting in sightings:
        contact, replaced = _recognise(sighting, assessor)
        contacts = [contact if each and each.pk in replaced else each for each in contacts]
        contacts.append(contact)
    return contacts


def _recognise(sighting: Sighting, assessor: Assessor) -> tuple[Contact | None, set[int]]:
    """Also gives the ids of every contact that turned out to be her."""
    sender, moved_to, at = sighting
    addresses = [*sender.addresses, *(moved_to.addresses if moved_to else ())]
    if not addresses:
        return None, set()
    numbers = [path.number for path in (sender, moved_to) if path and path.number]

    # A former number is hers only for what she wrote while she had it.
    aliases = [
        alias
        for alias in Alias.objects.filter(address__in=addresses)
        if alias.held_until is None or at <= alias.held_until
    ]
    aliased = {alias.address for alias in aliases}
    owners = {alias.contact_id for alias in aliases}
    if unknown := set(addresses) - aliased:
        owners.update(Contact.objects.filter(address__in=unknown).values_list("id", flat=True))
    contact = _unite(owners, assessor) or _start(addresses[0])

    for address in unknown.difference(numbers):
        Alias.objects.create(contact=contact, address=address)
    if numbers and numbers[-1] not in aliased:
        _give_number(contact, numbers[-1], former=numbers[:-1], at=at)
    return contact, owners | {contact.pk}


def _unite(contact_ids: set[int], assessor: Assessor) -> Contact | None:
    """Keeps the conversation that a nurse is most likely to have on her screen."""
    found = lock_by_contact(contact_ids)
    ranked = sorted(found, key=lambda each: (not each.claimed_until, not each.is_open, each.pk))
    if not ranked:
        return None
    kept, *others = ranked
    for other in others:
        merge(kept, other, assessor)
        if str(other.contact.address).startswith("+") and str(kept.contact.address)[0] != "+":
            kept.contact.address = other.contact.address
            kept.contact.save(update_fields=["address"])
    return kept.contact


def _start(address: str) -> Contact:
    contact = Contact(address=address)
    recall_opt_outs({address: contact})
    contact.save()
    Conversation.objects.create(contact=contact)
    return contact


def _give_number(contact: Contact, number: str, *, former: list[str], at: datetime) -> None:
    ids = contact.aliases.filter(held_until=None)
    for address in {*former, contact.address} - {number}:
        if not ids.filter(address=address).exists():
            held = {"contact": contact, "held_until": at}
            Alias.objects.update_or_create(address=address, defaults=held)
    if contact.address != number:
        contact.address = number
        contact.save(update_fields=["address"])
