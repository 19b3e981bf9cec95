"""Filling the demo with a simulated past, so that reports, early warning and Review have data."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta

from django.db import transaction
from django.utils import timezone

from helpdesk.accounts.models import Role, User
from helpdesk.bulk import insert_all, update_all
from helpdesk.demo.cases import play_cases
from helpdesk.demo.supervision import leave_work_for_supervisor
from helpdesk.demo.traffic import DISTRICTS, PLACES, fill_queue, sample_messages
from helpdesk.inbox.intake import Incoming, IntakeBatch, receive_messages
from helpdesk.inbox.labelling import (
    apply_decision,
    backdate_example,
    example_update,
    relabel_message,
)
from helpdesk.inbox.models import Case, Conversation, Decision, Message, Reply, SavedAnswer, Wait
from helpdesk.register.clinics import save_clinic
from helpdesk.surveillance.alerts import acknowledge_alert, open_alerts
from helpdesk.surveillance.watching import check_for_rises, count_older_days
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import Scheme
from helpdesk.triage.rules import Rules
from helpdesk.triage.starter.loading import starter_messages
from helpdesk.triage.teaching import teach

Sample = Mapping[str, str]
"""`text`, `language` and the slug that a nurse would choose in each scheme."""

BUSYNESS_BY_WEEKDAY = (1.25, 1.15, 1.1, 1.05, 1.0, 0.75, 0.7)
BUSYNESS_BY_HOUR = (1, 1, 1, 1, 1, 2, 4, 7, 10, 12, 11, 9, 9, 9, 8, 8, 7, 7, 8, 9, 8, 5, 3, 2)
USUAL_MINUTES_WAITED = {Band.EMERGENCY: 7, Band.URGENT: 30, Band.REVIEW: 90, Band.ROUTINE: 330}
SHARE_LABELLED_BLIND = 0.08
SHARE_JUDGED_GRAVER = 0.015
MESSAGES_PER_MOTHER = 3
USUAL_OUTCOMES = {
    Case.Outcome.REACHED_CARE: 70,
    Case.Outcome.RESOLVED_AT_HOME: 18,
    Case.Outcome.UNREACHABLE: 8,
    Case.Outcome.DECLINED_CARE: 4,
}


CLUSTER_PLACE = "Mamelodi"
MOTHERS_BY_DAYS_AGO = {4: 3, 3: 11, 2: 18, 1: 24}
CLUSTER_MESSAGES = (
    ("en", "my baby has diarrhoea since last night, four nappies already"),
    ("en", "Me and both kids have a running stomach, the tap water was brown"),
    ("en", "baby is vomiting and her poo is just water"),
    ("en", "stomach cramps and diarrhoea since yesterday what can i drink"),
    ("en", "Sister he has watery stools and vomits after feeding"),
    ("en", "the whole house has diarrhea, is it safe to breastfeed"),
    ("af", "My baba het diarree en gooi op sedert gister"),
    ("zu", "Ingane yami inohudo futhi iyaphalaza"),
    ("tn", "Ngwana wa me o na le letshololo e bile o a tlhatsa"),
)

MISLABELLED = (
    ("Which documents do they want for the birth certificate", "emergency", "clinic-visits"),
    ("Is rooibos tea allowed while breastfeeding", "urgent", "complaint"),
    ("Kindly send these on my other number from next month", "urgent", "feeding"),
)
UNLABELLED = (
    "since the injection she is not herself",
    "my back has been sore from Sunday, it comes and goes",
    "he cries every time after the bottle and pulls his legs up",
    "I got a small rash on my tummy and it itches at night",
    "my ankles look bigger than last week",
    "mwana wangu haasi kunzwa zvakanaka",
)


def fill_demo() -> None:
    for place, district in zip(PLACES, DISTRICTS, strict=True):
        save_clinic(name=place, district=district, admin=None)
    # Only starter texts are taught, so that the model still meets the queue's messages cold.
    known = [row for row in starter_messages() if row["urgency"] and row["topic"]][::40]
    history = simulate_history(
        samples=[*sample_messages() * 60, *known], places=PLACES, days=84, per_day=90
    )
    texts = {row["text"] for row in known}
    teach_from([message for message in history if message.text in texts])
    simulate_past_cases(history)
    simulate_cluster()
    leave_work_for_review()
    play_cases()
    leave_work_for_supervisor()
    fill_queue()
    raise_cluster_alert()


def simulate_history(
    *, samples: Sequence[Sample], places: Sequence[str], days: int, per_day: int, seed: int = 0
) -> list[Message]:
    """Messages for each of the days before today, scored by the real model and all dealt with."""
    chance, today = random.Random(seed), timezone.localdate()
    mothers = max(days * per_day // MESSAGES_PER_MOTHER, 1)
    arrivals = []
    for day in (today - timedelta(days=ago) for ago in range(days, 0, -1)):
        midnight = timezone.make_aware(datetime.combine(day, time.min))
        count = round(per_day * BUSYNESS_BY_WEEKDAY[day.weekday()] * chance.uniform(0.9, 1.1))
        for hour in sorted(chance.choices(range(24), BUSYNESS_BY_HOUR, k=count)):
            mother, sample = chance.randrange(mothers), chance.choice(samples)
            incoming = Incoming(
                sender=f"+27001{mother:06}",  # No real number starts this way.
                text=sample["text"],
                language=sample["language"],
                place=places[mother % len(places)],
                sent_at=midnight + timedelta(hours=hour + chance.random()),
            )
            arrivals.append((incoming, sample))
    return deal_with(arrivals, chance)


def deal_with(arrivals: Sequence[tuple[Incoming, Sample]], chance: random.Random) -> list[Message]:
    """Store past messages with their decisions, waits and replies. The model is not taught."""
    batch = IntakeBatch([incoming for incoming, _ in arrivals], as_history=True)
    nurses = list(User.objects.on_staff())
    answers: defaultdict[int | None, list[SavedAnswer]] = defaultdict(list)
    for answer in SavedAnswer.objects.prefetch_related("topics"):
        for topic in answer.topics.all():
            answers[topic.pk].append(answer)
    with transaction.atomic():
        messages = [received.message for received in batch.store()]
        decisions, waits = [], []
        for message, (_, sample) in zip(messages, arrivals, strict=True):
            message.is_history, message.received_at = False, message.written_at
            wait = _wait(message, chance.choice(nurses), chance)
            decisions += _decide(message, sample, wait, batch.assessor.rules, chance)
            waits.append(wait)
        insert_all(decisions)
        insert_all(waits)

        replies = []
        for message, wait in zip(messages, waits, strict=True):
            message.wait_id = wait.pk
            message.conversation.last_message_id = message.pk
            message.conversation.last_activity_at = wait.ended_at
            if wait.outcome == Wait.Outcome.REPLIED:
                fitting = answers[message.topic_id] or [SavedAnswer(text="We have done that.")]
                replies.append(_reply(message, wait, chance.choice(fitting)))
        insert_all(replies)
        update_all(messages)
        conversations: set[Conversation] = {message.conversation for message in messages}
        closed = [conversation for conversation in conversations if not conversation.is_open]
        update_all(closed, ("last_message_id", "last_activity_at"))
    return messages


@transaction.atomic
def teach_from(messages: Sequence[Message]) -> None:
    """Have the model learn these messages' decisions, dated when they were made."""
    decisions = Decision.objects.filter(message__in=messages).select_related("message")
    teach(example_update(decision.message, decision) for decision in decisions)
    for decision in decisions:
        backdate_example(decision)


def simulate_past_cases(messages: Sequence[Message]) -> None:
    """Give each urgent message of the history a case that has ended."""
    chance, cases = random.Random(0), []
    urgent = [message for message in messages if message.band <= Band.URGENT]
    waits = Wait.objects.in_bulk([message.wait_id for message in urgent])
    for message in urgent:
        wait = waits[message.wait_id]
        ended_at = min(wait.ended_at + timedelta(hours=chance.uniform(1, 12)), timezone.now())
        case = Case(
            conversation_id=message.conversation_id,
            message_id=message.pk,
            band=message.band,
            nurse_id=wait.nurse_id,
            opened_at=wait.ended_at,
            check_back_at=ended_at,
            outcome=chance.choices(list(USUAL_OUTCOMES), list(USUAL_OUTCOMES.values()))[0],
            closed_at=ended_at,
            closed_by_id=wait.nurse_id,
        )
        cases.append(case)
    insert_all(cases)


def simulate_cluster() -> None:
    chance, arrivals = random.Random(0), []
    for ago, mothers in MOTHERS_BY_DAYS_AGO.items():
        day = timezone.localdate() - timedelta(days=ago)
        morning = timezone.make_aware(datetime.combine(day, time(5)))
        for number in range(mothers):
            language, text = chance.choice(CLUSTER_MESSAGES)
            incoming = Incoming(
                sender=f"+27004{ago}{number:05}",  # No real number starts this way.
                text=text,
                language=language,
                place=CLUSTER_PLACE,
                sent_at=morning + timedelta(hours=chance.uniform(0, 16)),
            )
            arrivals.append((incoming, {"urgency": "urgent", "topic": "baby-health"}))
    deal_with(arrivals, chance)


def raise_cluster_alert() -> None:
    """Random history sometimes raises a false alert too, which the simulated admin has seen to."""
    count_older_days()
    check_for_rises()
    if admin := User.objects.filter(role=Role.ADMIN).first():
        for alert in open_alerts().exclude(syndrome__slug="gastrointestinal"):
            note = "Read the messages and found no link between them. (Simulated.)"
            acknowledge_alert(alert_id=alert.pk, note=note, admin=admin)


def leave_work_for_review() -> None:
    texts = [*(text for text, _, _ in MISLABELLED), *UNLABELLED]
    incoming = [Incoming(sender=f"+27003{n:06}", text=text) for n, text in enumerate(texts)]
    received = receive_messages(incoming=incoming, as_history=True)
    nurse, rules = User.objects.on_staff().latest("id"), current_rules()
    for (message, _), (_, urgency, topic) in zip(received, MISLABELLED, strict=False):
        slugs = {"urgency": urgency, "topic": topic}
        labels = {scheme: rules.find_label(scheme, slug) for scheme, slug in slugs.items()}
        relabel_message(message_id=message.pk, labels=labels, nurse=nurse)


def _wait(message: Message, nurse: User, chance: random.Random) -> Wait:
    minutes = USUAL_MINUTES_WAITED[Band(message.band)] * chance.lognormvariate(0, 0.8)
    return Wait(
        conversation_id=message.conversation_id,
        started_at=message.written_at,
        ended_at=min(message.written_at + timedelta(minutes=minutes), timezone.now()),
        outcome=Wait.Outcome.REPLIED,
        language=message.language,
        place=message.place,
        nurse_id=nurse.pk,
    )


def _decide(
    message: Message, sample: Sample, wait: Wait, rules: Rules, chance: random.Random
) -> list[Decision]:
    band = Band.from_slug(sample["urgency"])
    if band == Band.ROUTINE and chance.random() < SHARE_JUDGED_GRAVER:
        band = Band.URGENT
    topic = rules.find_label(Scheme.TOPIC, sample["topic"])
    is_blind = chance.random() < SHARE_LABELLED_BLIND
    decisions = []
    for label, was_suggested in [
        (rules.urgencies[band], band == message.band),
        (topic, topic.pk == message.suggested_topic_id),
    ]:
        kind = Decision.Kind.CONFIRMED if was_suggested else Decision.Kind.CHANGED
        decision = Decision(
            message_id=message.pk,
            scheme=label.scheme,
            label_id=label.pk,
            kind=Decision.Kind.BLIND if is_blind else kind,
            made_by_id=wait.nurse_id,
            made_at=wait.ended_at,
        )
        apply_decision(message, decision)
        decisions.append(decision)
    message.band, wait.band, wait.topic_id = band, band, topic.pk
    if topic.slug in ("acknowledgement", "spam"):
        wait.outcome = Wait.Outcome.CLOSED
    return decisions


def _reply(message: Message, wait: Wait, answer: SavedAnswer) -> Reply:
    return Reply(
        conversation_id=message.conversation_id,
        key=str(message.pk),
        author_id=wait.nurse_id,
        text=answer.text,
        saved_answer_id=answer.pk,
        question_id=message.pk,
        seen=message.pk,
        wait_id=wait.pk,
        created_at=wait.ended_at,
        status=Reply.Status.DELIVERED,
    )
