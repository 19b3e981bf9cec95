"""One mother is one contact, by whichever number or id a provider knows her."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from helpdesk.bulk import insert_all
from helpdesk.channels.messages import ReturnPath
from helpdesk.delivery.models import Alias
from helpdesk.inbox.cases import open_cases
from helpdesk.inbox.closing import uncover
from helpdesk.inbox.events import announce_changes, standing
from helpdesk.inbox.intake import insert_conversations, new_conversation
from helpdesk.inbox.kept_flags import recall_flags
from helpdesk.inbox.locking import lock_conversations
from helpdesk.inbox.models import Contact, Conversation, Event, Route
from helpdesk.inbox.rescoring import rerank
from helpdesk.inbox.undo_log import end_undo
from helpdesk.prepared import PreparedFilter
from helpdesk.triage.assessment import Assessor

MERGED_DETAILS = (
    "name",
    "place",
    "due_on",
    "baby_born_on",
    "registered_on",
    "opted_out_at",
    "opt_chosen_at",
)
MERGED_FLAGS = (
    "may_be_unsafe",
    "has_lost_baby",
    "may_have_lost_baby",
    "has_reply_trouble",
    "escalated_to_id",
)

_find_aliases = PreparedFilter(Alias.objects.all(), "address__in")


class Sender(NamedTuple):
    """Who wrote one message and when, as the provider tells it."""

    path: ReturnPath
    moved_to: ReturnPath | None
    written_at: datetime

    @property
    def addresses(self) -> list[str]:
        return [*self.path.addresses, *(self.moved_to.addresses if self.moved_to else ())]

    @property
    def numbers(self) -> list[str]:
        """The mother's present number is the last."""
        return [each.number for each in (self.path, self.moved_to) if each and each.number]


def find_conversations(senders: Sequence[Sender], assessor: Assessor) -> list[Conversation]:
    """Each sender's conversation: locked, made if the mother is new, and merged if she has two.

    Call it in a transaction. With no address at all, a sender gets an unsaved conversation.
    """
    book = AddressBook({address for each in senders for address in each.addresses}, assessor)
    book.add_newcomers(senders)
    contact_ids = [book.identify(each) if each.addresses else None for each in senders]
    book.save_aliases()
    return [book.conversation_of(pk) if pk else new_conversation("") for pk in contact_ids]


class AddressBook:
    """Who holds each of some addresses.

    It is read once for a whole batch, and again only after a merge or a change of number.
    """

    def __init__(self, addresses: set[str], assessor: Assessor) -> None:
        self.addresses, self.assessor = addresses, assessor
        self.conversations: dict[int, Conversation] = {}  # By contact id.
        self.merged_into: dict[int, int] = {}
        self.new_aliases: list[Alias] = []
        self._read()

    def add_newcomers(self, senders: Sequence[Sender]) -> None:
        """Make contacts in one go for the senders who are known by none of their addresses."""
        seen, newcomers = {*self.aliases, *self.holders}, []
        for sender in senders:
            if sender.addresses and seen.isdisjoint(sender.addresses):
                newcomers.append(sender.addresses[0])
            seen.update(sender.addresses)
        self._add(newcomers)

    def identify(self, sender: Sender) -> int:
        """The id of the sender's contact, which is now known by all of the sender's addresses."""
        # A former number is the mother's only for what she wrote while she had it.
        aliased = {
            address: alias.contact_id
            for address in sender.addresses
            if (alias := self.aliases.get(address))
            and (alias.held_until is None or sender.written_at <= alias.held_until)
        }
        others = set(sender.addresses).difference(aliased)
        owners = {*aliased.values(), *(self.holders[a] for a in others if a in self.holders)}
        contact_id = self._unite(owners) if owners else self._add(sender.addresses[:1])[0]

        for address in others.difference(sender.numbers, self.aliases):
            self.aliases[address] = Alias(contact_id=contact_id, address=address)
            self.new_aliases.append(self.aliases[address])
        if sender.numbers and sender.numbers[-1] not in aliased:
            self._give_number(self.conversations[contact_id].contact, sender)
        return contact_id

    def conversation_of(self, contact_id: int) -> Conversation:
        while contact_id in self.merged_into:
            contact_id = self.merged_into[contact_id]
        return self.conversations[contact_id]

    def save_aliases(self) -> None:
        insert_all(self.new_aliases)
        self.new_aliases = []

    def _read(self) -> None:
        aliases = _find_aliases(self.addresses)
        locked = lock_conversations(contact__address__in=self.addresses)
        wanted = {*self.conversations, *(alias.contact_id for alias in aliases)}
        if missing := wanted.difference(each.contact_id for each in locked):
            locked += lock_conversations(contact__in=missing)
        self.conversations = {each.contact_id: each for each in locked}
        self.holders = {each.contact.address: each.contact_id for each in locked}
        # A mother may have been erased or merged while this request waited for her lock.
        self.aliases = {a.address: a for a in aliases if a.contact_id in self.conversations}

    def _add(self, addresses: Sequence[str]) -> list[int]:
        conversations = [new_conversation(address) for address in addresses]
        recall_flags(conversations)
        insert_conversations(conversations)
        for conversation in conversations:
            self.conversations[conversation.contact_id] = conversation
            self.holders[conversation.contact.address] = conversation.contact_id
        return [conversation.contact_id for conversation in conversations]

    def _unite(self, contact_ids: set[int]) -> int:
        """Keeps the conversation that a nurse is most likely to have on screen."""
        kept, *others = sorted(
            (self.conversations[pk] for pk in contact_ids),
            key=lambda each: (not each.claimed_until, not each.is_open, each.pk),
        )
        if others:
            self.save_aliases()
            for other in others:
                self.merged_into[other.contact_id] = kept.contact_id
                merge(kept, other, self.assessor)
                if _has_number(other.contact) and not _has_number(kept.contact):
                    kept.contact.address = other.contact.address
                    kept.contact.save(update_fields=["address"])
            self._read()
        return kept.contact_id

    def _give_number(self, contact: Contact, sender: Sender) -> None:
        """Make the sender's last number the contact's address, and keep the others as former."""
        *earlier, number = sender.numbers
        if not (former := {*earlier, contact.address} - {number}):
            return
        self.save_aliases()
        provider_ids = contact.aliases.filter(held_until=None).values_list("address", flat=True)
        for address in former.difference(provider_ids):
            held = {"contact": contact, "held_until": sender.written_at}
            Alias.objects.update_or_create(address=address, defaults=held)
        contact.address = number
        contact.save(update_fields=["address"])
        self._read()


def merge(kept: Conversation, other: Conversation, assessor: Assessor) -> None:
    """Move everything of `other` into `kept`, and delete it. The caller holds both locks."""
    in_common = standing(kept) & standing(other)
    _settle_clashes(kept, other)
    _join_cases(kept, other)
    for model, old, new in ((Conversation, other, kept), (Contact, other.contact, kept.contact)):
        for relation in model._meta.related_objects:
            if relation.one_to_many:
                rows, name = relation.related_model._default_manager, relation.field.name
                rows.filter(**{name: old}).update(**{name: new})
        for field in MERGED_FLAGS if model is Conversation else MERGED_DETAILS:
            setattr(new, field, getattr(new, field) or getattr(old, field))
    _join_languages(kept.contact, other.contact)

    kept.last_message_id = max(kept.last_message_id or 0, other.last_message_id or 0) or None
    kept.revision += 1
    if other.is_open or (kept.is_open and other.case_band is not None):
        kept.status, kept.snoozed_until = Conversation.Status.WAITING, None
        uncover(kept.messages.filter(is_waiting=True))
        rerank(kept, assessor)
    kept.events.create(kind=Event.Kind.JOINED)
    Contact.objects.filter(pk=other.contact.pk).delete()
    kept.save()
    kept.contact.save()
    announce_changes(kept, since=in_common)  # It now holds for her other address too.


def _has_number(contact: Contact) -> bool:
    return str(contact.address).startswith("+")


def _join_languages(kept: Contact, other: Contact) -> None:
    if not kept.language or (other.is_language_stated and not kept.is_language_stated):
        kept.language, kept.language_lead = other.language, other.language_lead


def _join_cases(kept: Conversation, other: Conversation) -> None:
    """Two open cases become one, as grave and as soon to be checked as either."""
    for each in (kept, other):
        end_undo(each)
    if not (both := list(open_cases().filter(conversation__in=(kept, other)))):
        return
    case = both[0]
    for lesser in both[1:]:
        case.opened_at = min(case.opened_at, lesser.opened_at)
        case.check_back_at = min(case.check_back_at, lesser.check_back_at)
        case.referred_to = case.referred_to or lesser.referred_to
        lesser.delete()
    case.save()
    kept.case_band = case.band
    kept.check_due_at = kept.check_due_at or other.check_due_at
    for each in (kept, other):
        if each.pk != case.conversation_id:  # What waits there was sent during this case.
            each.messages.filter(is_waiting=True).update(is_follow_up=True)


def _settle_clashes(kept: Conversation, other: Conversation) -> None:
    """Join, rename or drop the rows that would break a unique constraint once moved."""
    for draft in other.drafts.all():
        if first := kept.drafts.filter(author=draft.author).first():
            first.text += f"\n{draft.text}"
            first.save()
            draft.delete()
    for reply in other.replies.filter(key__in=kept.replies.values("key")):
        other.replies.filter(pk=reply.pk).update(key=f"joined {reply.pk}")
    routes = Route.objects.filter(contact__in=(kept.contact, other.contact))
    latest = {route.channel_id: route.pk for route in routes.order_by("written_at")}
    routes.exclude(pk__in=latest.values()).delete()
