"""Saved answers: editing them, choosing those to offer a nurse, and filling in placeholders."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Q, QuerySet, When

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.errors import RefusedError
from helpdesk.inbox.answer_index import PLACEHOLDER, answer_index
from helpdesk.inbox.clinics import find_clinic
from helpdesk.inbox.country import MONTH_FIRST_REGIONS
from helpdesk.inbox.models import Contact, Conversation, Message, SavedAnswer
from helpdesk.inbox.vectors import joined_vectors, message_vectors
from helpdesk.prepared import Param, PreparedFilter, PreparedQuery
from helpdesk.triage.models import Label
from helpdesk.triage.rules import Rules

SUGGESTED = 5
MOST_FOUND = 8

# Beside the mother's own words, which weigh 1, an answer is compared with the names of her danger
# signs and of her topic. These bridge a different word, or a different language.
SIGN_WEIGHT = 1.0
TOPIC_WEIGHT = 0.3
FILED_SCORE = 0.1
"""Added for an answer that is filed under the mother's topic."""
WEAKEST_SHARE = 0.2
"""Of the best score. Anything weaker shares only a few letters with the message."""

LOSS_TOPIC = "baby-loss"
PLACEHOLDERS = ("name", "clinic", "due_date", "weeks", "nurse")
# Also what is left of a half-deleted placeholder, and RapidPro's kind.
UNFILLED = re.compile(r"\{\{[^{}]{0,40}\}\}|\{\{|\}\}|(?<!\w)@(?:contact|fields|results)\.\w+")

_find_answers = PreparedFilter(SavedAnswer.objects.all(), "pk__in")
_find_translations = PreparedFilter(SavedAnswer.objects.all(), "translation_of__in")
_find_worded = PreparedQuery(
    SavedAnswer.objects.filter(Q(text=Param("text")) | Q(text__contains="{{"))
)


class Offer(NamedTuple):
    """A saved answer as it would go to one mother."""

    pk: int
    title: str
    text: str
    language: str


@transaction.atomic
def save_answer(*, answer: SavedAnswer, topics: Iterable[Label], admin: User) -> None:
    """Answers are never deleted, because replies refer to them. They stop being offered."""
    action = "edit saved answer" if answer.pk else "add saved answer"
    answer.save()
    answer.topics.set(topics)
    audit.record(actor=admin, action=action, target=answer, detail=str(answer))


def offer_answers(
    conversation: Conversation, message: Message | None, nurse: User, rules: Rules, words: str = ""
) -> list[Offer]:
    """What the nurse is offered for a message, best first, or what her search for `words` finds."""
    found = suggest_answers(conversation, message, rules) if message and not words else []
    if not found or _is_follow_up(conversation, message):
        found += search_answers(conversation, words)
    return [make_offer(each, conversation, nurse) for each in dict.fromkeys(found)][:MOST_FOUND]


def make_offer(answer: SavedAnswer, conversation: Conversation, nurse: User) -> Offer:
    text = fill_placeholders(answer.text, conversation.contact, nurse)
    return Offer(answer.pk, answer.title, text, answer.language)


def suggest_answers(
    conversation: Conversation, message: Message, rules: Rules
) -> list[SavedAnswer]:
    """The few that fit the message best, each in the mother's language if it has that.

    Until a nurse has recorded a loss, condolences are left out: one stray click would send them.
    """
    text, signs, topic_id = message.text, message.signs, message.shown_topic_id
    if message.pk == conversation.lead_message_id:  # Her question may be in any waiting message.
        text, signs = f"{text}\n{conversation.undecided_text}", conversation.signs
    wording = {sign.name: SIGN_WEIGHT for sign in rules.named_signs(signs)} | {text: 1.0}
    if _is_follow_up(conversation, message):
        # What was sent to other mothers who wrote "yes" or "thanks" does not suit a follow-up.
        text, topic_id = "", message.topic_id
    if topic := rules.labels.get(topic_id or 0):
        wording.setdefault(f"{topic.name} {topic.description}", TOPIC_WEIGHT)
    find_vectors = partial(_find_vectors, conversation, message) if text else None
    scored = answer_index.score(wording=wording, text=text, find_vectors=find_vectors)
    scores = defaultdict(float, scored)

    links = SavedAnswer.topics.through.objects.filter(
        Q(label=topic_id or 0) | Q(label__slug=LOSS_TOPIC)
    ).values_list("label__slug", "savedanswer__translation_of", "savedanswer")
    filed = {(slug, original or pk) for slug, original, pk in links}
    condolences = sorted(pk for slug, pk in filed if slug == LOSS_TOPIC)
    for pk in sorted(pk for slug, pk in filed if slug != LOSS_TOPIC):
        scores[pk] += FILED_SCORE
    wanted = [pk for pk in sorted(scores, key=lambda pk: -scores[pk]) if pk not in condolences]

    # After even a possible loss nothing cheerful is suggested, so more must be looked through.
    is_bereaved = conversation.has_lost_baby or conversation.may_have_lost_baby
    if conversation.has_lost_baby:
        wanted = [*condolences, *wanted]
    elif not is_bereaved:
        wanted = wanted[: 2 * SUGGESTED]
    found = _find_answers(wanted) + _find_translations(wanted)
    language = conversation.contact.language
    versions: dict[int, SavedAnswer] = {}
    for answer in sorted(found, key=lambda a: (a.language != language, bool(a.translation_of_id))):
        if answer.is_active and (answer.suits_baby_loss or not is_bereaved):
            versions.setdefault(answer.translation_of_id or answer.pk, answer)
    best = [pk for pk in wanted if pk in versions][:SUGGESTED]
    weakest = WEAKEST_SHARE * max((scores[pk] for pk in best), default=0)
    return [versions[pk] for pk in best if scores[pk] >= weakest or pk in condolences]


def search_answers(conversation: Conversation, words: str) -> list[SavedAnswer]:
    answers = offered_answers(conversation)
    if not words and not conversation.has_lost_baby:  # Condolences must be searched for.
        condolences = SavedAnswer.objects.filter(topics__slug=LOSS_TOPIC).order_by()
        answers = answers.exclude(Q(pk__in=condolences) | Q(translation_of__in=condolences))
    if not words and conversation.may_have_lost_baby:  # So must anything cheerful.
        answers = answers.filter(suits_baby_loss=True)
    return list(holding_words(answers, words)[:MOST_FOUND])


def offered_answers(conversation: Conversation) -> QuerySet[SavedAnswer]:
    """Those that suit the mother, in her own language first and then untranslated."""
    answers = SavedAnswer.objects.filter(is_active=True)
    if conversation.has_lost_baby:
        answers = answers.filter(suits_baby_loss=True)
    preference = Case(
        When(language=conversation.contact.language, then=0),
        When(translation_of=None, then=1),
        default=2,
    )
    return answers.order_by(preference, "title")


def holding_words(answers: QuerySet[SavedAnswer], words: str) -> QuerySet[SavedAnswer]:
    """An English word also finds the translations of the answer that holds it."""
    for word in words.split():
        answers = answers.filter(
            Q(title__icontains=word)
            | Q(text__icontains=word)
            | Q(translation_of__title__icontains=word)
            | Q(translation_of__text__icontains=word)
        )
    return answers


def find_answer_with_text(text: str, contact: Contact, nurse: User) -> SavedAnswer | None:
    """The answer that a reply repeats word for word, once its placeholders are filled in."""
    candidates = _find_worded(text=text)
    return next((a for a in candidates if fill_placeholders(a.text, contact, nurse) == text), None)


def fill_placeholders(text: str, contact: Contact, nurse: User) -> str:
    """One for which the desk has no value stays as it is, for `require_filled` to stop."""
    if "{{" not in text:
        return text
    order = "%m/%d/%Y" if settings.PHONE_REGION in MONTH_FIRST_REGIONS else "%d/%m/%Y"
    values = {
        "name": contact.name,
        "clinic": str(find_clinic(contact.place) or contact.place),
        # In figures, since the answer may be in any language.
        "due_date": f"{contact.due_on:{order}}" if contact.weeks_pregnant else "",
        "weeks": str(contact.weeks_pregnant or ""),
        "nurse": nurse.display_name,
    }

    def fill(found: re.Match[str]) -> str:
        # A mother chooses her own WhatsApp name, and it must not read as a placeholder itself.
        return UNFILLED.sub("", values.get(_name_of(found), "")).strip() or found[0]

    return PLACEHOLDER.sub(fill, text)


def require_filled(text: str) -> None:
    if left := list(dict.fromkeys(UNFILLED.findall(text))):
        raise RefusedError(
            "unfilled_placeholder", f"Fill in or delete {', '.join(left[:5])} before you send."
        )


def unknown_placeholders(text: str) -> list[str]:
    """Those that the desk can never fill in, so that a nurse must."""
    rest = PLACEHOLDER.sub(lambda found: "" if _name_of(found) in PLACEHOLDERS else found[0], text)
    return UNFILLED.findall(rest)


def _name_of(placeholder: re.Match[str]) -> str:
    return "_".join(placeholder[1].lower().split())


def _find_vectors(conversation: Conversation, message: Message, encoder: str) -> list[bytes | None]:
    vectors = message_vectors([message.pk], encoder)
    if message.pk == conversation.lead_message_id and conversation.undecided_text != message.text:
        vectors += joined_vectors([(conversation.pk, conversation.undecided_text)], encoder)
    return vectors


def _is_follow_up(conversation: Conversation, message: Message | None) -> bool:
    return bool(message and message.pk == conversation.lead_message_id and conversation.raised_by)
