"""Three months of untidy work, with a tally kept by hand as each thing happens."""

import random
from collections import Counter
from datetime import date, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.core.management import call_command

from helpdesk.delivery.identity import merge
from helpdesk.inbox.case_actions import record_outcome
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.intake import Incoming, receive_messages
from helpdesk.inbox.labelling import relabel_message, undo_decision
from helpdesk.inbox.models import Case, Conversation, Decision, Message
from helpdesk.inbox.replying import send_reply
from helpdesk.inbox.undo import undo_action
from helpdesk.model_admin.comparisons import count_misses, list_misses
from helpdesk.monthly.hiding import find_part, hide_count, hide_parts
from helpdesk.privacy.erasing import erase_contact
from helpdesk.privacy.retention import erase_expired, set_retention
from helpdesk.register.mothers import Registration, register_mothers
from helpdesk.reports import feedback, reply_times, volume
from helpdesk.reports.tasks import store_reply_times
from helpdesk.surveillance.models import Alert
from helpdesk.triage.label_editing import mark_merged
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.withdrawals import withdraw_labels
from tests.desk_fixtures import EMERGENCY, ROUTINE, THANKS, URGENT, find_label, labels

ZONE = ZoneInfo("Africa/Johannesburg")
START, NOW = datetime(2025, 1, 1, tzinfo=ZONE), datetime(2025, 3, 21, 12, tzinfo=ZONE)
MIDNIGHTS = [datetime(2025, month, 1, tzinfo=ZONE) for month in (2, 3)]
TICK = timedelta(microseconds=1)
DISTRICTS = {"Tembisa": "East", "THEMBISA": "East", "Daveyton": "East", "Soweto": "West"}
PLACES = [*DISTRICTS, "Tembisa", "ask for Thandi", ""]
LANGUAGES = {"en": "en", "zu": "zu", "my own words": "(other)", "": "(none)"}
RUDE = "the nurse shouted at me"
OUTCOMES = ["reached_care", "reached_care", "resolved_at_home", "unreachable"]


class Story:
    """Each entry of the tally has a kind, a mother and a time."""

    def __init__(self, seed, set_clock, nurse):
        self.chance, self.set_clock, self.nurse = random.Random(seed), set_clock, nurse
        self.tally, self.mothers = [], [self.new_mother(number) for number in range(70)]
        spread = [START + (NOW - START) * self.chance.random() for _ in range(280)]
        edges = [midnight - TICK * early for midnight in MIDNIGHTS for early in (0, 1)]
        for self.now in sorted(spread + edges * 3):
            set_clock(self.now)
            mother = self.chance.choice(self.mothers)
            if mother.case and not mother.wait:
                self.end_case(mother)
            elif mother.wait and self.now not in edges:
                self.deal_with(mother)
            elif not mother.case:
                self.write(mother)
        set_clock(NOW)

    def new_mother(self, number):
        place, language = self.chance.choice(PLACES), self.chance.choice(list(LANGUAGES))
        return SimpleNamespace(
            sender=f"+2782{number:07}", place=place, language=language, wait=None, case=False, id=0
        )

    def note(self, kind, mother, at=None, **facts):
        at, place = at or self.now, mother.place
        self.tally.append(SimpleNamespace(kind=kind, mother=mother, at=at, place=place, **facts))
        return self.tally[-1]

    def write(self, mother):
        is_history = self.chance.random() < 0.15
        late = self.chance.choice([0, 40] if is_history else [0, 0, 0, 2])  # Or was delayed.
        incoming = Incoming(
            text=self.chance.choice([ROUTINE, THANKS, URGENT, EMERGENCY, RUDE]),
            sender=mother.sender,
            place=mother.place,
            language=mother.language,
            sent_at=self.now - timedelta(days=late),
        )
        message = receive_messages(incoming=[incoming], as_history=is_history)[0].message
        mother.id = message.conversation_id
        entry = self.note("message", mother, incoming.sent_at, text=incoming.text)
        entry.id, entry.language, entry.topic = message.pk, mother.language, None
        if self.chance.random() < 0.3:
            entry.topic = self.chance.choice(["complaint", "complaint", "compliment", "feeding"])
            relabel_message(
                message_id=message.pk, labels=labels(topic=entry.topic), nurse=self.nurse
            )
        if is_history:
            return
        if mother.wait is None:
            mother.wait = self.note("wait", mother, entry.at, state="waiting", until=NOW)
        mother.wait.at = min(mother.wait.at, entry.at)
        if message.band > 1 and self.chance.random() < 0.4:
            relabel_message(
                message_id=message.pk, labels=labels(urgency="urgent"), nurse=self.nurse
            )
            self.note("miss", mother, entry.at)
            mother.case = self.note("case", mother)  # Calling her urgent opens one.

    def deal_with(self, mother):
        row = Conversation.objects.get(pk=mother.id)
        asked = {"conversation_id": row.pk, "nurse": self.nurse, "seen": row.last_message_id}
        if row.band > 1 and self.chance.random() < 0.4:
            close_conversation(**asked)
            mother.wait.state = "closed"
        else:
            send_reply(**asked, text="Please come in", key=str(self.now))
            mother.wait.state, mother.wait.until = "answered", self.now
            if row.band <= 1 and not mother.case:
                mother.case = self.note("case", mother)
        mother.wait = None

    def end_case(self, mother):
        row, outcome = Conversation.objects.get(pk=mother.id), self.chance.choice(OUTCOMES)
        asked = {"conversation_id": row.pk, "nurse": self.nurse}
        record_outcome(**asked, outcome=outcome, seen=row.last_message_id)
        if self.chance.random() < 0.25:
            assert undo_action(**asked, action_id=row.actions.get().pk)
        else:
            self.note("outcome", mother, outcome=outcome)
            mother.case = False

    def import_file(self, path, *, as_history):
        """Six new mothers, who wrote on either side of a midnight that ends a month."""
        rows = ["sender,text,sent_at,place,language,topic"]
        for at in [MIDNIGHTS[1], MIDNIGHTS[1] - timedelta(seconds=1)] * 3:
            mother = self.new_mother(len(self.tally) + 1_000)
            self.note(
                "message", mother, at, text=ROUTINE, topic="feeding", language=mother.language
            )
            if not as_history:
                self.note("wait", mother, at, state="waiting", until=NOW)
            cells = mother.sender, ROUTINE, at.isoformat(), mother.place, mother.language, "feeding"
            rows.append(",".join(cells))
        path.write_text("\n".join(rows))
        call_command("import_messages", str(path), *["--history"] * as_history)
        for entry in self.tally:
            if entry.kind == "message" and not hasattr(entry, "id"):
                hers = Message.objects.filter(conversation__contact__address=entry.mother.sender)
                entry.id = hers.get().pk

    def forget(self, mothers):
        self.tally = [each for each in self.tally if each.mother not in mothers]

    def entries(self, kind, month, district):
        return [
            each
            for each in self.tally
            if (each.kind, each.at.astimezone(ZONE).month) == (kind, month)
            and district in ("", DISTRICTS.get(each.place))
        ]


@pytest.fixture
def story(clinics, set_clock, nurse, admin, tmp_path):
    story = Story(1, set_clock, nurse)
    settled = [each for each in story.mothers if each.id and not (each.wait or each.case)]
    register_mothers(registrations=[Registration("+27830000001", place="Soweto")], actor=admin)
    store_reply_times()  # What follows makes these copies stale.

    for kept, other in zip(settled[:4], settled[4:8], strict=True):
        rows = (Conversation.objects.get(pk=each.id) for each in (kept, other))
        merge(*rows, current_assessor())
        for entry in story.tally:
            entry.mother = kept if entry.mother is other else entry.mother
    erase_contact(conversation_id=settled[8].id, admin=admin, seen=10**9)
    set_retention(days=21, admin=admin, confirmed=True)
    assert erase_expired()
    left = set(Conversation.objects.values_list("id", flat=True))
    story.forget([each for each in story.mothers if each.id not in left])

    story.import_file(tmp_path / "history.csv", as_history=True)
    story.import_file(tmp_path / "backlog.csv", as_history=False)
    suggested = dict(Message.objects.values_list("id", "suggested_topic__slug"))
    stored = dict(Message.objects.values_list("id", "language"))
    for entry in story.tally:  # The model has been learning, and rescoring those who wait.
        if entry.kind == "message":
            entry.topic = entry.topic or suggested[entry.id]
            entry.language = entry.language or stored[entry.id]  # If it was detected.
    old, new = find_label("topic", "feeding"), find_label("topic", "clinic-visits")
    mark_merged(label_id=old.pk, into_id=new.pk, admin=admin)
    return story


def count_by_hand(story, month, district):
    def entries(kind):
        return story.entries(kind, month, district)

    def count(found):
        return hide_count(len(found)) if district else len(found)

    def parts(keys):
        return hide_parts(Counter(keys)) if district else dict(Counter(keys))

    messages, waits = entries("message"), entries("wait")
    seconds = [np.ceil((w.until - w.at).total_seconds()) for w in waits if w.state != "closed"]
    answered = [wait for wait in waits if wait.state == "answered"]
    median = np.percentile(seconds, 50, method="inverted_cdf") / 60
    states = parts(wait.state for wait in waits)
    outcomes = parts(each.outcome for each in entries("outcome"))
    return {
        "mothers": count({each.mother.sender for each in messages}),
        "messages": count(messages),
        "topics": parts(each.topic.replace("feeding", "clinic-visits") for each in messages),
        "languages": parts(LANGUAGES[each.language] for each in messages),
        "danger_signs.messages": count(
            [each for each in messages if each.text in (EMERGENCY, RUDE)]
        ),
        "first_reply.answered": find_part(states, "answered"),
        "first_reply.still_waiting": find_part(states, "waiting"),
        "first_reply.closed_with_no_reply": find_part(states, "closed"),
        "first_reply.median_minutes": None if district and len(answered) < 5 else median,
        "cases.opened": count(entries("case")),
        "cases.ended": count(entries("outcome")),
        "cases.by_outcome": {key: find_part(outcomes, key) for key in Case.Outcome.values}
        | outcomes,
        "urgent_missed": count(entries("miss")),
    }


def pick(data, paths):
    found = {}
    for path in paths:
        found[path] = data
        for key in path.split("."):
            found[path] = found[path][key]
    return found


def test_every_figure_agrees_with_the_tally_and_with_the_other_reports(story, call):
    assert any(
        case.closed_at and case.closed_at.month > case.opened_at.month
        for case in Case.objects.all()
    )
    for district in ("", "East"):
        for month in (2, 3):
            data = call(month=f"2025-{month:02}", district=district).json()
            for found, number in ((data, month), (data["previous"], month - 1)):
                expected = count_by_hand(story, number, district)
                assert pick(found, expected) == expected
                assert found["is_running"] == (number == 3)
                assert found["is_past_retention"] == (number < 3)

    data, messages = call(month="2025-02").json(), story.entries("message", 2, "")
    by_district = Counter(DISTRICTS.get(each.place, "(none)") for each in messages)
    assert data["by_place"] == hide_parts(by_district)
    assert data["complaints"]["messages"] == sum(each.topic == "complaint" for each in messages)
    bleeding = sum(each.text == EMERGENCY for each in messages)
    assert data["danger_signs"]["by_sign"]["vaginal-bleeding"] == bleeding

    february = date(2025, 2, 1), date(2025, 2, 28), current_rules()
    stats, charts = volume.by_day_and_hour(*february)
    assert stats[0].figure == str(data["messages"])
    drawn = {label.text: int(figures[0]) for label, figures in charts["districts"].table.rows}
    assert drawn == {name.replace("(none)", "Not known"): n for name, n in by_district.items()}
    assert feedback.by_place(*february).stats[0].figure == str(data["complaints"]["messages"])
    assert feedback.count_mistreatment(*february).total() == data["complaints"]["mistreatment"] > 0
    assert len(list_misses(*february)[0]) == data["urgent_missed"]
    east = call(month="2025-02", district="East").json()["first_reply"]
    tab = reply_times.ReplyTimes(*february, detail="place").by_place("district")["East"]
    assert (tab.answered, tab.median.seconds / 60) == (east["answered"], east["median_minutes"])


def test_misses_are_counted_as_they_are_listed_whatever_became_of_their_labels(
    desk, receive, nurse, other_nurse, admin
):
    chance, today = random.Random(0), datetime.now(ZONE).date()
    for _ in range(60):
        message = receive(chance.choice([ROUTINE, ROUTINE, URGENT]))
        for _ in range(chance.randrange(4)):
            labeller, urgency = (
                chance.choice([nurse, other_nurse]),
                chance.choice(["urgent", "urgent", "routine", None]),
            )
            is_blind = bool(urgency) and chance.random() < 0.3
            relabel_message(
                message_id=message.pk,
                labels=labels(urgency=urgency),
                nurse=labeller,
                blind=is_blind,
            )
        last = Decision.objects.filter(message=message).last()
        if last and chance.random() < 0.3:
            undo_decision(decision_id=last.pk, nurse=last.made_by)

    days = today - timedelta(days=1), today + timedelta(days=1)
    before = count_misses(*days, current_rules())
    assert before == len(list_misses(*days, current_rules())[0])
    withdraw_labels(teacher=other_nurse, since=days[0], until=days[1], admin=admin)
    assert (
        before
        > count_misses(*days, current_rules())
        == len(list_misses(*days, current_rules())[0])
        > 0
    )


def test_a_district_has_the_alerts_for_itself_and_its_clinics(clinics, call):
    syndrome, day = find_label("syndrome", "gastrointestinal"), date(2025, 2, 1)
    fixed = dict.fromkeys(("score", "count", "usual_low", "usual_high"), 1)
    fixed |= {"syndrome": syndrome, "since": day, "until": day, "last_day": day}
    places = [
        "tembisa",
        "thembisa",
        "daveyton",
        "east (district)",
        "tembisa",
        "soweto",
        "",
        "tembisa",
    ]
    for number, place in enumerate(places):
        raised_at = MIDNIGHTS[0] - TICK * (number == 7)
        first_day = day - timedelta(number)
        Alert.objects.create(place_key=place, first_day=first_day, raised_at=raised_at, **fixed)
    programme = call(month="2025-02").json()
    assert programme["alerts"] == {"raised": 7, "by_syndrome": {"gastrointestinal": 7}}
    assert programme["previous"]["alerts"]["raised"] == 1
    assert call(month="2025-02", district="east").json()["alerts"]["raised"] == 5
